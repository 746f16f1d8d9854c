"""Chapter 17's sandbox answers keys, the mouse and an editor, and loses nothing."""

import os
import signal
import sys

from checks import assert_clean, assert_torn_down, calls_to
from desktop import desktop, eventually
import numpy as np
from PIL import Image
import pytest
from scripts import script_path
from simulated import simulate
import vulkan as vk

SLIDER, ERROR = (61, 133, 224), (89, 8, 8)
HEAD = r"#version 450\nlayout(location = 0) out vec4 pixel;\n"
GREEN = "void main() { pixel = vec4(0, 1, 0, 0); }"
GAUGES = """#version 450
#include "tint.glsl"
layout(push_constant) uniform Push { vec3 right, up, back, eye; vec4 knobs; };
layout(location = 0) out vec4 pixel;
void main() {  // the tint, and at the top three lamps: flown, turned, and a knob moved
    pixel = vec4(gl_FragCoord.y > 20 ? tint : vec3(eye.z < 6, right.z > 0, knobs.x > 0.6), 1);
}
"""


def where(pixels, color):
    return abs(pixels[..., :3] - np.array(color)).max(axis=-1) <= 2


@pytest.fixture
def play(run_chapter):
    """play(FRAMES, *deeds, **options) runs the chapter's window on mine.frag, at first green."""

    def run(frames, *deeds, size="240x220", shader=GREEN, **options):
        deeds = "\n".join([f"0 edit mine.frag: => {HEAD}{shader}", *deeds])
        args = "--size", size, "--frames", frames, "--shader", "mine.frag"
        result = run_chapter("17", *args, deeds=deeds, **options)
        assert_clean(result)
        assert_torn_down(result)
        return result

    return run


def test_a_real_window_answers_keys_the_mouse_and_an_editor(book, folder, monkeypatch):
    folder.mkdir()
    monkeypatch.chdir(folder)
    shader, tint, earlier = folder / "my own.frag", folder / "tint.glsl", folder / "sandbox-1.png"
    shader.write_text(GAUGES, encoding="utf-8-sig", newline="\r\n")
    tint.write_text("const vec3 tint = vec3(1, 0, 0);")
    earlier.write_text("an earlier picture")
    with desktop() as screen:
        args = "--size", "240x240", "--shader", shader.name
        script = screen.start(sys.executable, script_path(book, "17"), *args)

        def see(color, row=100, column=230):
            def is_there():
                assert script.poll() is None, script.stdout.read()
                return where(screen.grab(240, 240), color)[row, column]

            eventually(is_there)

        window = eventually(screen.find_window)
        screen.xdotool("windowmove", window, 0, 0, "windowfocus", window, "keydown", "w")
        see((255, 0, 0), row=5)
        screen.xdotool("keyup", "w", "mousemove", 115, 81, "mousedown", 1)
        see((255, 0, 255), row=5)
        screen.xdotool("mouseup", 1, "mousemove", 220, 100, "mousedown", 1)
        steps = iter(range(221, 1000))
        eventually(lambda: screen.xdotool("mousemove", next(steps), 100) or lit(screen))
        screen.xdotool("mouseup", 1, "mousemove", 220, 100)

        (folder / "new").write_text("const vec3 tint = vec3(0, 1, 0);")
        os.replace(folder / "new", tint)
        see((0, 255, 0))
        with tint.open("w") as file:  # a slow editor, whose first write is half a shader
            print("const vec3 tint = ", file=file, flush=True)
            see(ERROR, row=237, column=3)
            see((0, 255, 0))
            print("vec3(0, 0, 1);", file=file)
        see((0, 0, 255), row=237, column=3)

        screen.xdotool("key", "p")
        saved = folder / "sandbox-2.png"
        eventually(lambda: saved.exists() and saved.stat().st_size)
        script.send_signal(signal.SIGINT)
        output = script.communicate()[0]
    assert script.returncode == 130 and "Validation" not in output, output
    assert earlier.read_text() == "an earlier picture"
    pixels = np.array(Image.open(saved))
    assert (pixels[:20] == 255).all() and (pixels[20:] == (0, 0, 255, 255)).all()
    assert len(list(folder.iterdir())) == 4  # and no imgui.ini


def lit(screen):
    return screen.grab(240, 240)[5, 230].min() == 255


def click(frame, place):
    button = "MOUSE_BUTTON_LEFT"
    return f"{frame} move {place}", f"{frame + 1} press {button}", f"{frame + 2} release {button}"


def test_a_session_of_edits_and_mistakes_and_a_change_of_present_mode(play):
    texture = "layout(binding = 0) uniform sampler2D t;"
    shader = texture + GREEN.replace("vec4(0, 1, 0, 0)", "texture(t, vec2(0))")
    deeds = [
        f"1 edit mine.frag: {shader} => {GREEN}",
        *click(2, "60 181"),
        "4 press KEY_P",
        "5 release KEY_P",
        "5 edit mine.frag: 1, 0, 0); } => 0,",  # a save in two quick writes
        "6 edit mine.frag: vec4(0, 0, => vec4(0, 0, 1, 0); }",
        *click(5, "60 224"),
        "8 edit mine.frag: vec4(0, => vec4(%s,",
        "12 press KEY_P",
        *(f"{frame} wait 0.1" for frame in range(1, 13)),
    ]
    deeds.sort(key=lambda deed: int(deed.split()[0]))
    run = play(13, *deeds, shader=shader, size="240x280")
    green, blue = (np.array(Image.open(path)) for path in run.pictures[:2])
    assert "declares a texture" in run.output.partition("Loaded")[0]
    assert (green == (0, 255, 0, 255)).all()  # once it is mended
    assert run.output.count("Loaded") == 2 and run.output.count("mine.frag:3: error") == 1
    assert where(run.pixels, (0, 0, 255))[0].all() and where(run.pixels, ERROR).any()
    assert (blue == (0, 0, 255, 255)).all()  # and so opaque
    modes = [
        call.args["pCreateInfo"]["presentMode"] for call in calls_to(run, "vkCreateSwapchainKHR")
    ]
    assert modes == [vk.VK_PRESENT_MODE_FIFO_KHR, vk.VK_PRESENT_MODE_MAILBOX_KHR]


def test_on_a_dense_screen_the_panel_is_twice_as_large_and_the_mouse_finds_it(play):
    deeds = click(2, "115 81")
    grabs = []
    for size, device in [("240x220", "minimum"), ("480x440", "wayland")]:  # UNORM, and sRGB
        rows, columns = where(
            play(6, *deeds, size=size, **simulate(device)).pixels, SLIDER
        ).nonzero()
        grabs.append([rows.min(), columns.max(), rows.max()])
    assert grabs[0][1] > 110
    assert np.allclose(2 * np.array(grabs[0]), grabs[1], atol=2)


def test_an_atlas_and_buffers_that_outgrow_themselves_are_replaced(play):
    scale = "glfw.get_window_content_scale(window)", "(1 + 2 * (len(pace.times) > 3),) * 2"
    text = "show_panel(scene, pace)\n"
    more = "    if len(pace.times) > 3: show_error(bytes(range(33, 256)).decode('latin') * 9)\n"
    run = play(8, size="1000x800", edits=[scale, (text, text + more)])
    sizes = [call.args["pCreateInfo"]["extent"] for call in calls_to(run, "vkCreateImage")]
    assert sizes[-1] != sizes[0]
    usages = [call.args["pCreateInfo"]["usage"] for call in calls_to(run, "vkCreateBuffer")]
    assert sum(bool(usage & vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT) for usage in usages) == 4
    assert where(run.pixels[600:], (255, 255, 255)).mean() > 0.03  # the letters


@pytest.mark.parametrize(
    ("name", "words"), [("mine.frag", "mine.frag:3: error"), ("mine.glsl", "should end in .frag")]
)
def test_with_no_window_a_bad_shader_is_an_error(run_chapter, name, words):
    args = "--output", "out.png", "--shader", name
    run = run_chapter("17", *args, deeds=f"0 edit {name}: => {HEAD}nonsense;")
    assert run.status == 1 and words in run.output and not run.pictures
