"""Chapter 06's window survives whatever the user and the window system do."""

import os
import signal
import subprocess
import sys

from checks import assert_clean, assert_torn_down, calls_to
from desktop import desktop, eventually
import pytest
from reference import is_quad
from scripts import script_path
from simulated import simulate
from vksteps.paths import find_program

SMALL = ("--size", "200x150")
SUBOPTIMAL, OUT_OF_DATE = "VK_SUBOPTIMAL_KHR", "VK_ERROR_OUT_OF_DATE_KHR"


@pytest.mark.parametrize("device", [None, "silent", "wayland"])
def test_the_quad_fills_a_resized_window(book, device):
    simulator = [os.path.join(os.path.dirname(__file__), "simulated"), device] if device else []
    with desktop() as screen:
        script = screen.start(sys.executable, *simulator, script_path(book, "06"), *SMALL)
        window = eventually(screen.find_window)
        screen.xdotool("windowmove", window, 0, 0)
        for size in [(200, 150), (333, 97), (64, 301)]:
            screen.xdotool("windowsize", window, *size)
            eventually(lambda size=size: script.poll() is not None or is_quad(screen.grab(*size)))
        script.send_signal(signal.SIGINT)
        output = script.communicate()[0]
    assert (script.returncode, len(output.splitlines())) == (130, 1), output


@pytest.mark.skipif(not find_program("openbox"), reason="needs the window manager openbox")
def test_a_window_is_minimised_restored_and_closed(book):
    with desktop() as screen:
        screen.start(find_program("openbox"))
        eventually(lambda: screen.xdotool("get_num_desktops"))
        script = screen.start(sys.executable, script_path(book, "06"), *SMALL)
        window = eventually(screen.find_window)
        screen.xdotool("windowstate", "--add", "FULLSCREEN", window)
        for _ in range(2):
            screen.xdotool("windowactivate", window)
            eventually(lambda: is_quad(screen.grab(1280, 1024)))
            screen.xdotool("windowminimize", window)
            eventually(lambda: not screen.find_window())
        screen.xdotool("windowquit", window)
        output = script.communicate(timeout=120)[0]
    assert script.returncode == 0 and "Presented" in output, output


@pytest.mark.parametrize(
    "faults",
    [
        [f"vkAcquireNextImageKHR:2-4={OUT_OF_DATE}", f"vkAcquireNextImageKHR:6-8={SUBOPTIMAL}"],
        [f"vkQueuePresentKHR:2-4={OUT_OF_DATE}", f"vkQueuePresentKHR:6-8={SUBOPTIMAL}"],
    ],
    ids=["acquire", "present"],
)
def test_a_stale_swapchain_is_rebuilt_again_and_again(run_chapter, faults):
    run = run_chapter("06", *SMALL, **simulate("discrete", *faults))
    assert_clean(run)
    assert_torn_down(run)
    assert "Presented 12 frames" in run.output and is_quad(run.pixels)
    assert len(calls_to(run, "vkCreateSwapchainKHR")) == 7
    assert len({len(call.result) for call in calls_to(run, "vkGetSwapchainImagesKHR")}) == 3
    assert len(calls_to(run, "vkResetFences")) == len(calls_to(run, "vkQueueSubmit2"))


def test_each_swapchain_takes_over_from_the_last_unless_the_window_had_no_pixels(run_chapter):
    sizes = "sizes = iter([(200, 150), (90, 60), (0, 0), (200, 150), (90, 60)])\n"
    edits = [
        ("def run_window(", f"{sizes}def run_window("),
        ("size = glfw.get_framebuffer_size(window)", "size = next(sizes)"),
    ]
    run = run_chapter("06", *SMALL, "--frames", 4, edits=edits)
    assert_clean(run)
    assert_torn_down(run)
    made = calls_to(run, "vkCreateSwapchainKHR")
    handed_over = [call.args["pCreateInfo"].get("oldSwapchain") for call in made]
    assert handed_over == [None, made[0].result, None, made[2].result]


@pytest.mark.parametrize(
    ("fault", "status"), [("VK_ERROR_OUT_OF_DEVICE_MEMORY", 1), ("SIGINT", 130)]
)
def test_a_handover_that_is_cut_short_leaks_neither_swapchain(run_chapter, fault, status):
    faults = [f"vkQueuePresentKHR:2={SUBOPTIMAL}", f"vkCreateSwapchainKHR:2={fault}"]
    run = run_chapter("06", *SMALL, **simulate("plain", *faults))
    assert run.status == status and not run.messages, run.output
    assert_torn_down(run)


def test_an_acquire_that_times_out_is_tried_again(run_chapter):
    run = run_chapter("06", *SMALL, **simulate("plain", "vkAcquireNextImageKHR:2-5=VK_TIMEOUT"))
    assert_clean(run)
    assert len(calls_to(run, "vkQueuePresentKHR")) == 12


def test_a_window_without_pixels_sleeps_until_it_is_closed(run_chapter):
    faults = ["vkQueuePresentKHR:3=MINIMISE", f"vkQueuePresentKHR:3={OUT_OF_DATE}"]
    close_soon = (
        "if swapchain is None: import threading; "
        "threading.Timer(1, glfw.set_window_should_close, [window, True]).start()"
    )
    edits = [
        ("glfw.poll_events()", f"glfw.poll_events()\n            {close_soon}"),
        ("stack.callback(glfw.terminate)", ""),  # the timers outlive the loop
    ]
    run = run_chapter("06", *SMALL, edits=edits, **simulate("plain", *faults))
    assert_clean(run)
    assert "Presented 2 frames" in run.output
    assert 2 <= len(calls_to(run, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR")) < 100


def test_the_extent_is_clamped_where_the_surface_leaves_it_open(run_chapter):
    run = run_chapter("06", "--size", "1100x50", "--frames", 1, **simulate("wayland"))
    assert_clean(run)
    [call] = calls_to(run, "vkCreateSwapchainKHR")
    assert call.args["pCreateInfo"]["imageExtent"] == {"width": 1024, "height": 50}


def test_colours_are_the_same_without_an_srgb_format(run_chapter):
    run = run_chapter("06", *SMALL, **simulate("minimum"))
    assert_clean(run)
    assert is_quad(run.pixels)
    edit = ("ENCODE_SRGB=format not in SRGB_FORMATS", "ENCODE_SRGB=False")
    assert not is_quad(run_chapter("06", *SMALL, edits=[edit], **simulate("minimum")).pixels)


def test_a_short_soak_with_resizes_in_the_middle_of_frames(book):
    soak = os.path.join(os.path.dirname(__file__), "soak.py")
    script = script_path(book, "06")
    command = [sys.executable, soak, script, "--frames", "100", "--resizes", "20"]
    assert "Presented 100 frames" in subprocess.check_output(command, text=True)
