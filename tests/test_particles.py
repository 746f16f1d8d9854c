"""Chapter 13: the simulation and the blended picture are what NumPy predicts."""

import numpy as np
import pytest
from reference import encode_srgb
from scripts import import_chapter

SMALL = ["--size", "96x64", "--output", "result.png"]
CHECK = "    check_simulation(gpu, buffer, simulate, particles)\n"
LOOP = "        run_window(gpu, window, surface, draw, args.frames)\n"


@pytest.fixture(scope="module")
def script(book):
    return import_chapter(book, "13")


@pytest.mark.parametrize("count", [1, 129])
def test_counts_that_fill_no_workgroup(run_chapter, count):
    run = run_chapter("13", "--count", count, *SMALL)
    assert run.status == 0 and "where NumPy puts it" in run.output, run.output


@pytest.mark.parametrize(
    "edit",
    [
        ("(count + GROUP_SIZE - 1) // GROUP_SIZE", "count // GROUP_SIZE"),
        ("shaders/orbit.comp", "vec3 pull = -position", "vec3 pull = -0.9 * position"),
    ],
    ids=["one particle is skipped", "gravity is a little weak"],
)
def test_the_check_notices(run_chapter, edit):
    run = run_chapter("13", "--count", 129, *SMALL, edits=[edit])
    assert run.status == 1 and "the GPU and NumPy differ" in run.output


def test_too_many_particles_are_refused(run_chapter):
    run = run_chapter("13", "--count", 10**12, *SMALL)
    assert run.status == 1 and run.output.splitlines()[-1].startswith("--count is too large")


def test_the_picture_is_the_blend_that_numpy_predicts(run_chapter, script):
    plain = "kind == 3 ? vec4(0, 0, 0, 0.5) : vec4(2, 0.5, 0.125, 0)"
    edit = ("shaders/stars.vert", "shine(position.xz, light, kind)", plain)
    run = run_chapter("13", "--count", 1500, *SMALL, edits=[edit])
    assert run.status == 0, run.output

    particles = script.make_galaxy(1500)
    positions = script.simulate_in_numpy(particles, 11)  # the check's ten steps, and the frame's
    clip = np.c_[positions, np.ones(1500)] @ script.describe_view((96, 64), 1, 0)[:16].reshape(4, 4)
    places = np.floor((clip[:, :2] / clip[:, 3:] + 1) * [48, 32]).astype(int)
    hdr = np.zeros((64, 96, 3))
    for (x, y), kind in zip(places, particles["kind"], strict=True):
        if 0 <= x < 96 and 0 <= y < 64:
            hdr[y, x] = hdr[y, x] / 2 if kind == 3 else hdr[y, x] + [2, 0.5, 0.125]
    assert hdr.max() > 10, "the sum must go far past what 8 bits hold"
    padded = np.pad(hdr, [(2, 2), (2, 2), (0, 0)], "edge")
    light = sum(
        padded[y : y + 64, x : x + 96] * 0.3 / (1 + (x - 2) ** 2 + (y - 2) ** 2) ** 1.8
        for y, x in np.ndindex(5, 5)
    )
    expected = encode_srgb(light / (1 + light))
    # A point on the very border of a pixel may fall to either side.
    assert (abs(run.pixels[..., :3] - expected) < 2).mean() > 0.98


def test_frames_in_flight_and_a_resize_lose_no_step(run_chapter):
    poll = "            glfw.poll_events()\n"
    resize = "            if presented == 3: glfw.set_window_size(window, 200, 90)\n"
    edits = [
        (CHECK, ""),
        (LOOP, LOOP + "    " + CHECK),
        ("simulate_in_numpy(particles, steps))", "simulate_in_numpy(particles, steps + 8))"),
        ("vkbase/window.py", poll, resize + poll),
    ]
    run = run_chapter("13", "--count", 2000, "--size", "96x64", "--frames", 8, edits=edits)
    assert run.status == 0 and "where NumPy puts it" in run.output, run.output
    images = [call.args["pCreateInfo"] for call in run.calls if call.name == "vkCreateImage"]
    assert [image["extent"]["width"] for image in images] == [96, 200]


def test_the_orbits_last(script):
    particles = script.make_galaxy(300)
    before = np.linalg.norm(particles["position"], axis=1)
    after = np.linalg.norm(script.simulate_in_numpy(particles, 20_000), axis=1)  # over 5 minutes
    assert np.allclose(after, before, rtol=0.03)
