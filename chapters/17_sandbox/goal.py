"""`--output` saves the page's sea, and `--shader` takes any shader that reads the push constants of
`inputs.glsl`. In the window:

- W flies ahead at 4 units a second of `glfw.get_time`, and a drag turns the camera.
- A change to the shader, or to a file that it includes, shows within half a second. After a mistake
  the last good picture stays, and the window shows the error. Without a change, nothing is loaded.
- Each press of P saves a new PNG of the shader alone, in the current folder.
- A panel of ImGui, in its default colours, has a slider. It is blended and scissored, and each
  frame in flight has its own vertices.
- The script asks which present modes there are.
"""

from pathlib import Path

import numpy as np
from vksteps.runs.script import read_pixels
from vksteps.tutor.drawing import find_draws, require_books_picture
from vksteps.tutor.goal import CARD, MINIMUM, Seen, Trial, require
from vksteps.tutor.watch.records import Work

PLAIN = Path(__file__).parent / "inputs/plain.frag"
RED, GREEN, SLIDER = (255, 0, 0), (0, 255, 0), (61, 133, 224)
EYE, TIME = slice(12, 15), 22  # among the floats of the push constants
WINDOW = "--size 320x240 --shader"

RED_TO_GREEN = [
    "0 edit tint.glsl: => const vec4 tint = vec4(1, 0, 0, 1);",
    r"0 edit trial.frag: => #version 450\n#include <tint.glsl>\n"
    "layout(location = 0) out vec4 pixel; void main() { pixel = tint; }",
    "1 edit tint.glsl: 1, 0, 0 => 0, 1, 0",
]
SPOILT = 7  # frames
PLAY = [
    *RED_TO_GREEN,
    *["1 move 310 230", "2 press KEY_W", "4 release KEY_W"],
    *["4 press MOUSE_BUTTON_LEFT", "5 move 290 230", "6 release MOUSE_BUTTON_LEFT"],
    f"{SPOILT} edit trial.frag: = tint => = no_such_name",
    *["10 press KEY_P", "11 release KEY_P", "12 press KEY_P"],
]


def slowly(deeds: list[str], frames: int, on: str | None = None) -> Trial:
    """A window in which each frame takes over a tenth of a second."""
    deeds = [*deeds, *(f"{frame} wait 0.1" for frame in range(1, frames))]
    deeds.sort(key=lambda deed: int(deed.split()[0]))
    return Trial(f"{WINDOW} trial.frag --frames {frames}", on, deeds="\n".join(deeds))


TRIALS = [
    Trial("--size 101x75 --output result.png"),
    slowly(PLAY, 13, MINIMUM),  # whose window does not encode, though a saved picture does
    Trial(f"{WINDOW} FILE", CARD, PLAIN, user=True),
]


def has_color(pixels: np.ndarray, color: tuple[int, int, int]) -> np.ndarray:
    return abs(pixels[..., :3] - np.array(color)).max(axis=-1) <= 3


def pushed_in(run: Seen, frame: int) -> np.ndarray:
    """What the frame's first draw, which is the shader's, was told."""
    draw = next(work for work in run.works("vkCmdDraw") if work.frame == frame)
    require(len(draw.pushed) > 80, "Push all that inputs.glsl declares.", "def pack", draw)
    return np.frombuffer(draw.pushed.ljust(256, b"\0"), np.float32)  # zeros at the end are cut


def count_indices(run: Seen, frame: int) -> int:
    draws = (work for work in run.works("vkCmdDrawIndexed") if work.frame == frame)
    return sum(work.call.args["indexCount"] for work in draws)


def count_reloads(run: Seen) -> int:
    """In how many frames, between the first and the mistake, a pipeline was made."""
    frame, frames = 0, set()
    for call in run.calls_to("vkQueuePresent", "vkCreateGraphicsPipelines"):
        frame += call.name.startswith("vkQueuePresent")
        if call.created and 0 < frame < SPOILT:
            frames.add(frame)
    return len(frames)


def check_play(run: Seen) -> None:
    first, last = pushed_in(run, 0), pushed_in(run, SPOILT)
    flown = first[EYE][2] - last[EYE][2]
    advice = (
        f"Let W fly ahead at 4 units a second. In 0.23 s, over two frames, it flew {flown:.2f}."
    )
    require(0.7 < flown < 1.2, advice, "def fly")
    require(any(first[:3] != last[:3]), "Let a drag turn the camera.", "heading.turn")
    require(last[TIME] > first[TIME], "Let the shader's time run.", "time += seconds")
    advice = "Load the shader again when a file that it includes changes."
    require(not has_color(run.pixels, RED).mean() > 0.05, advice, "def watch")
    advice = "Load the shader again only when it has changed."
    require(count_reloads(run) <= 3, advice, "def watch")  # for one edit, with some to spare
    advice = "After a mistake in the shader, go on drawing the last good one."
    require(has_color(run.pixels, GREEN).mean() > 0.05, advice, "print(error)")
    saved = [read_pixels(path) for path in run.pictures[:-1]]  # the last is the window
    advice = f"Save a new file for each press of P. Two presses left {len(saved)}."
    require(len(saved) == 2, advice, "def claim_name")
    advice = "Save the shader's picture alone, without the panel."
    require(all(has_color(each, GREEN).all() for each in saved), advice, "def save_new_picture")


def check_panel(run: Seen, draws: list[Work]) -> None:
    panel = [work for work in draws if work.reading("index")]
    require(panel, "Draw ImGui's lists.", "vkCmdDrawIndexed")
    assert panel[0].pipeline
    blend = panel[0].pipeline.info["pColorBlendState"]["pAttachments"][0]
    require(blend["blendEnable"], "Blend the panel over the picture.", "blendEnable", panel[0])
    advice = "Show a slider in ImGui's own colours, which are sRGB-encoded already."
    require(has_color(run.pixels, SLIDER).any(), advice, "#if !ENCODE_SRGB", panel[0])
    scissors = [call.args["pScissors"][0] for call in run.calls_to("vkCmdSetScissor")]
    is_cut = any(any(each["offset"].values()) for each in scissors)
    require(is_cut, "Set the scissor for each of ImGui's commands.", "def set_scissor")
    asked = run.calls_to("vkGetPhysicalDeviceSurfacePresentModes")
    require(asked, "Ask which present modes the surface has.", "SurfacePresentModesKHR")


def check(run: Seen) -> None:
    draws = find_draws(run)
    if run.option("--output"):
        require_books_picture(run, draws, "sea.glsl")
        return
    require(run.option("--shader"), "Take the option --shader.", "def shader_file")
    if run.trial.deeds:
        check_play(run)
    check_panel(run, draws)
    if run.trial.deeds:
        more = count_indices(run, draws[-1].frame) - count_indices(run, SPOILT - 1)
        # Each letter takes six indices, and a graph that has grown a few dozen.
        require(more > 6 * 25, "Show the shader's error in the window.", "def show_error")
