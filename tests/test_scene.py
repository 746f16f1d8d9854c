"""The pictures of chapters 07 to 09 are what NumPy predicts, offscreen and in a window."""

from pathlib import Path
import re
import signal
import sys

from checks import assert_clean, assert_refused, assert_torn_down, calls_to
from desktop import desktop, eventually
import numpy as np
from PIL import Image
import pytest
from reference import camera, decode_srgb, encode_srgb, project
from scripts import compile_to_text, import_chapter, script_path
from simulated import simulate
import vulkan as vk

SIZE = (150, 101)
SMALL = ("--size", "150x101")
AWKWARD = ("--model", Path(__file__).parents[1] / "chapters/10_model/inputs/awkward.gltf")  # quick
OUTPUT = ("--output", "out.png", *SMALL)


def rasterise(clip, values, triangles, pixels, size):
    """At each pixel's centre, the values of the nearest triangle, or of the last; else NaN."""
    screen = (clip[:, :2] / clip[:, 3:] + 1) / 2 * size
    corners = screen[triangles]
    (left, top), (right, bottom) = corners.min(axis=1).T.copy(), corners.max(axis=1).T.copy()
    result = np.full((len(pixels), values.shape[1]), np.nan)
    for index, (x, y) in enumerate(pixels + 0.5):
        near = triangles[(left <= x) & (x <= right) & (top <= y) & (y <= bottom)]
        a = screen[near] - (x, y)
        b, c = np.roll(a, -1, axis=1), np.roll(a, -2, axis=1)
        weights = b[..., 0] * c[..., 1] - b[..., 1] * c[..., 0]
        inside = (weights > 0).all(axis=1) | (weights < 0).all(axis=1)
        if inside.any():
            near, weights = near[inside], weights[inside] / clip[near[inside], 3]
            weights /= weights.sum(axis=1, keepdims=True)
            distances = (weights * clip[near, 3]).sum(axis=1).round(9)
            winner = len(near) - 1 - distances[::-1].argmin()
            result[index] = weights[winner] @ values[near[winner]]
    return result


def agreement(run, pixels, light):
    """The share of pixels that match. Snapping moves the edges of triangles this small."""
    assert_clean(run)
    found = run.pixels[pixels[:, 1], pixels[:, 0], :3]
    return (abs(found - encode_srgb(light)).max(axis=1) < 3).mean()


def copies(triangles, count, stride):
    return (triangles.reshape(-1, 3) + stride * np.arange(count)[:, None, None]).reshape(-1, 3)


def some_pixels(count):
    return np.random.default_rng(1).integers(0, SIZE, (count, 2))


def test_07_draws_each_petal_over_the_ones_before(book, run_chapter):
    script, pixels = import_chapter(book, "07"), some_pixels(400)
    petal, instances = script.shape_petal(), script.arrange_petals(144)
    spins = 0.92 * instances["size"] * np.exp(1j * instances["turn"].astype(float))
    points = np.outer(spins, petal["position"] @ [1, 1j]).ravel()
    x, y = points.real * SIZE[1] / SIZE[0], points.imag
    colours = (instances["tint"][:, None] * petal["color"]).reshape(-1, 3)
    triangles = copies(script.join_grid(script.ROWS, script.COLUMNS), 144, len(petal))
    light = rasterise(np.column_stack([x, y, 0 * x, 0 * x + 1]), colours, triangles, pixels, SIZE)
    assert 0.3 < np.isnan(light).mean() < 0.7
    run = run_chapter("07", *OUTPUT, **simulate("discrete"))
    assert agreement(run, pixels, np.where(np.isnan(light), script.BACKGROUND, light)) > 0.98
    assert len(calls_to(run, "vkCmdDrawIndexed")) == 1
    mapped = {call.args["memory"] for call in calls_to(run, "vkMapMemory")}
    memory = {c.args["buffer"]: c.args["memory"] for c in calls_to(run, "vkBindBufferMemory")}
    bound = {call.args["pBuffers"][0] for call in calls_to(run, "vkCmdBindVertexBuffers")}
    assert len(bound) == 2 and not mapped & {memory[buffer] for buffer in bound}


@pytest.fixture(scope="module")
def flowers(book):
    """Some pixels of chapter 08 from --view 35 20, and their light."""
    script, pixels = import_chapter(book, "08"), some_pixels(300)
    petal, instances = script.shape_petal(), script.arrange_petals(89)
    x, y, z = petal["position"].T[:, None] * (0.4 + 0.6 * instances["size"][:, None])
    tilted = (x + 1j * z) * np.exp(1.45j * (1 - instances["size"][:, None]))
    turned = (tilted.real + 1j * y) * np.exp(1j * instances["turn"][:, None])
    flower = np.dstack([turned.real, tilted.imag, -turned.imag]).reshape(-1, 3)
    tints = (instances["tint"][:, None] * petal["color"]).reshape(-1, 3)
    values = np.vstack(
        [np.hstack([flower * s + (x, -0.35, z), tints * c]) for x, z, s, c in script.FLOWERS]
    )
    eye, matrix = camera(35, 20, SIZE)
    clip = values[:, :3] @ matrix[:, :3].T + matrix[:, 3]
    grid = script.join_grid(script.ROWS, script.COLUMNS)
    found = rasterise(clip, values, copies(grid, 89 * 7, len(petal)), pixels, SIZE)
    behind = np.maximum(np.linalg.norm(found[:, :3] - eye, axis=1, keepdims=True) - 4, 0)
    light = script.BACKGROUND + (found[:, 3:] - script.BACKGROUND) * np.exp(-0.09 * behind**2)
    return pixels, np.where(np.isnan(light), script.BACKGROUND, light)


def test_08_shows_the_nearest_surface_where_glm_projects_it(run_chapter, flowers):
    assert agreement(run_chapter("08", *OUTPUT, "--view", 35, 20), *flowers) > 0.98


@pytest.mark.parametrize(
    "fault",
    [("depthTestEnable=True", "depthTestEnable=False"), ("CULL_MODE_BACK", "CULL_MODE_FRONT")],
    ids=["depth", "culling"],
)
def test_the_prediction_for_08_notices_a_fault(run_chapter, flowers, fault):
    run = run_chapter("08", *OUTPUT, "--view", 35, 20, edits=[fault])
    assert agreement(run, *flowers) < 0.96


@pytest.mark.parametrize("name", ["08", "10"])
def test_blocks_lie_where_the_spirv_says(book, name):
    script, assembly = import_chapter(book, name), compile_to_text(book, name, "scene.vert")
    for block, dtype in ("Camera", script.CAMERA), ("Push", script.PUSH):
        names = re.findall(rf'OpMemberName %{block} \d+ "(\w+)"', assembly)
        offsets = map(int, re.findall(rf"OpMemberDecorate %{block} \d+ Offset (\d+)", assembly))
        assert dict(zip(names, offsets, strict=True)) == {k: v[1] for k, v in dtype.fields.items()}
        assert f"%{block} 0 ColMajor" in assembly and f"%{block} 0 MatrixStride 16" in assembly
    assert script.PUSH.itemsize <= 128


@pytest.mark.parametrize("name", ["07", "10"])
def test_a_window_without_srgb_has_the_same_colours_and_frees_all(run_chapter, name):
    window = run_chapter(name, *SMALL, "--frames", 3, **simulate("minimum"))
    offscreen = run_chapter(name, *OUTPUT, **simulate("minimum"))
    assert_clean(window)
    assert_torn_down(window)
    difference = abs(window.pixels.astype(int) - offscreen.pixels)[..., :3].max(axis=2)
    assert difference[0, 0] <= 1
    assert (difference <= 2).mean() > 0.85  # a resolve averages encoded edges differently


def test_08_alternates_between_two_cameras(run_chapter):
    run = run_chapter("08", *SMALL, "--frames", 4)
    sets = [call.args["pDescriptorSets"][0] for call in calls_to(run, "vkCmdBindDescriptorSets")]
    assert sets[0] != sets[1] and sets[:2] == sets[2:]
    assert len(calls_to(run, "vkCreateImage")) == 1


def test_10_follows_a_resize_a_drag_and_the_wheel(book, run_chapter):
    view = "--size", "120x180", "--view", -15, 30
    expected = run_chapter("10", "--output", "out.png", *view, *AWKWARD)
    with desktop() as screen:

        def shows_expected():
            assert script.poll() is None, script.communicate()[0]
            return abs(screen.grab(120, 180).astype(int) - expected.pixels[..., :3]).mean() < 0.2

        script = screen.start(sys.executable, script_path(book, "10"), *SMALL, *AWKWARD)
        window = eventually(screen.find_window)
        screen.xdotool("windowmove", window, 0, 0, "windowsize", window, 120, 180)
        eventually(lambda: screen.grab(9, 179)[170:].any())
        screen.xdotool("mousemove", 10, 10, "mousedown", 1, "mousemove", 110, 30, "mouseup", 1)
        eventually(shows_expected)
        screen.xdotool("click", 4)
        eventually(lambda: not shows_expected())
        screen.xdotool("click", 5)
        eventually(shows_expected)
        script.send_signal(signal.SIGINT)
        output = script.communicate()[0]
    assert script.returncode == 130 and "Validation" not in output, output


TILE_BASED = """
from vksteps.runs.simulated.devices import COHERENT, LOCAL, VISIBLE, Device
from vksteps.runs.simulated.loader import Simulator, install
import vulkan as vk

lazy = LOCAL | vk.VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT
types = (LOCAL | VISIBLE | COHERENT, 0), (lazy, 0)
install([Simulator(Device("Simulated tile-based GPU", memory_types=types, buffer_types=0b01))])
"""


def test_10_shares_a_pool_and_puts_transient_attachments_in_lazy_memory(run_chapter, tmp_path):
    (prelude := tmp_path / "tile_based.py").write_text(TILE_BASED)
    run = run_chapter("10", *OUTPUT, prelude=prelude)
    assert_clean(run)
    pools = [call.args["pCreateInfo"] for call in calls_to(run, "vkCreateDescriptorPool")]
    assert [pool["maxSets"] for pool in pools] == [1, 1, 6]  # two cameras, and all the textures
    assert pools[-1]["pPoolSizes"][0]["descriptorCount"] == 6

    def made_by(name, info):
        return {call.created[0]: call.args[info] for call in calls_to(run, name)}

    images = made_by("vkCreateImage", "pCreateInfo")
    allocations = made_by("vkAllocateMemory", "pAllocateInfo")
    transient = [
        (images[args["image"]]["samples"], allocations[args["memory"]]["memoryTypeIndex"])
        for args in (call.args for call in calls_to(run, "vkBindImageMemory"))
        if images[args["image"]]["usage"] & vk.VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT
    ]
    assert transient == [(4, 1), (4, 1)]


def save(folder, pixels):
    path = Path(folder, "my picture.png")
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)
    return path


def halve(light):
    """Halve the first axis, by the mean of the area that each new texel covers."""
    new = max(len(light) // 2, 1)
    return light.repeat(new, axis=0).reshape(new, *light.shape).mean(axis=1)


@pytest.mark.parametrize("shape", [(16, 16), (9, 17), (5, 13), (1, 1)], ids=str)
def test_09_fills_every_mip_level_in_linear_light(run_chapter, tmp_path, shape):
    texels = np.random.default_rng(2).choice([0, 90, 255], (*shape, 3))
    # Every fragment shows one texel: level N has the 20 columns from 20 N.
    show = """
        ivec2 at = ivec2(gl_FragCoord.xy);
        int level = min(at.x / 20, textureQueryLevels(picture) - 1);
        pixel = texelFetch(picture, ivec2(at.x % 20, at.y) % textureSize(picture, level), level);
    #if ENCODE"""
    edits = [("shaders/scene.frag", "#if ENCODE", show), ("in placements", "in []")]
    arguments = ("--texture", save(tmp_path, texels), "--view", 0, 89)
    run = run_chapter("09", *OUTPUT, *arguments, edits=edits)
    assert_clean(run)
    light = decode_srgb(texels)
    for level in range(max(shape).bit_length()):
        found = run.pixels[: len(light), 20 * level :][:, : light.shape[1], :3]
        assert abs(found - encode_srgb(light)).max() < 3
        light = halve(halve(light).swapaxes(0, 1)).swapaxes(0, 1)
    assert found.shape == (1, 1, 3)
    assert abs(found - encode_srgb(decode_srgb(texels).mean(axis=(0, 1)))).max() < 3


def test_09_lays_a_picture_upright_unstretched_and_over_white(run_chapter, tmp_path):
    quarters = np.array([[(200, 30, 30, 255), (30, 200, 30, 255)], [(30, 30, 200, 255), (0,) * 4]])
    picture = save(tmp_path, quarters.repeat(15, axis=0).repeat(30, axis=1))  # twice as wide
    edits = [("in placements", "in []"), ("1 - 0.93 *", "1 - 0 *")]
    run = run_chapter("09", *OUTPUT, "--texture", picture, "--view", 0, 89, edits=edits)
    assert_clean(run)
    expected = {(0.5, 0.25): (200, 30, 30), (-0.5, 0.25): (30, 200, 30), (0.5, 0.75): (30, 30, 200)}
    for (x, z), colour in (expected | {(-0.5, -0.25): (255, 255, 255)}).items():
        row, column = project((x, -0.36, z), 0, 89, SIZE)
        assert abs(run.pixels[row, column, :3] - encode_srgb(0.8 * decode_srgb(colour))).max() < 5


def test_09_is_sharper_where_anisotropy_is_offered(run_chapter):
    def sharpness(run):
        assert_clean(run)
        return abs(np.diff(run.pixels[15:40, :, 0].astype(int))).mean()

    edits = [("in placements", "in []")]
    plain = run_chapter("09", *OUTPUT, edits=edits, **simulate("minimum"))
    assert sharpness(run_chapter("09", *OUTPUT, edits=edits)) > 1.3 * sharpness(plain)


def test_09_refuses_a_picture_that_is_too_large(run_chapter, tmp_path):
    picture = save(tmp_path, np.zeros((1, 4097, 3)))
    assert_refused(run_chapter("09", *OUTPUT, "--texture", picture, **simulate("minimum")), "4096")
