"""Chapter 25: the port, the drawing and the gradient are NumPy's, and the book can lack Slang."""

from contextlib import ExitStack
import os

import numpy as np
from PIL import Image
import pytest
from scripts import import_chapter
from vksteps.diff.places import describe_place
from vksteps.runs import launch
from vksteps.site.highlight import language_of, tokenize
from vksteps.steps.carry.code import lines_naming
import vulkan as vk

TINY = ["--shapes", 5, "--rounds", 1]
BRUSHES = {"Round": lambda x, y: x**2 + y**2, "Box": lambda x, y: (x**4 + y**4) / 12}


def paint(shapes, points, brush):
    a, b, c, d, x, y = shapes[:, :6].T
    across, down = points[:, :1] - x, points[:, 1:] - y
    weights = np.exp(-BRUSHES[brush](a * across + b * down, c * across + d * down))
    return weights @ shapes[:, 8:11] / (weights.sum(axis=1, keepdims=True) + 1e-6)


@pytest.mark.parametrize("brush", BRUSHES)
def test_the_drawing_and_the_whole_gradient_are_numpys(book, brush):
    script, random, count = import_chapter(book, "25"), np.random.default_rng(5), 65
    picture = random.random((21, 31, 3), np.float32)
    points = script.list_points(21, 31, count)
    start = script.scatter(points, count)
    start[:, :6] += random.normal(0, 0.4, (count, 6))
    with ExitStack() as stack:
        physical = script.choose_device(script.create_instance(stack, []), "", lambda each: None)
        features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
        gpu = script.create_device(stack, physical, 0, [], features)
        shapes = script.create_array(stack, gpu, start)
        drawn = script.draw(stack, gpu, shapes, points, brush)
        fit = script.Fit(stack, gpu, shapes, brush)
        fit.pick(points, picture, seed=1)
        gradient, batch = fit.find_gradient(), fit.points.values.copy()
        wanted = fit.wanted
    assert abs(drawn - paint(start.astype(float), points, brush)).max() < 1e-4

    def loss(change):
        return np.sum((paint(start + change, batch, brush) - wanted) ** 2)

    # The slope along random directions: every number of every shape has a part in each.
    for direction in random.normal(0, 1, (20, *start.shape)):
        slope = (loss(1e-6 * direction) - loss(-1e-6 * direction)) / 2e-6
        assert np.sum(gradient * direction) == pytest.approx(slope, abs=0.01)


def test_a_picture_of_the_readers_is_fitted(run_chapter, tmp_path):
    y, x = np.mgrid[:37, :61]
    picture = np.dstack([4 * x, 200 * (np.hypot(x - 30, y - 18) < 12), 250 - 6 * y, 255 * (x > 9)])
    Image.fromarray(np.uint8(picture)).save(tmp_path / "my picture.png")
    run = run_chapter("25", "--input", tmp_path / "my picture.png", "--shapes", 50, "--rounds", 45)
    assert (run.status, run.messages) == (0, []), run.output
    assert abs(run.pixels[..., :3] - picture[..., :3] * picture[..., 3:] / 255).mean() < 8


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("shaders/square.slang", "i = id.x;", "i = id.x + 2;"), "different results"),
        (("shaders/gradient.slang", "total.rgb / total.a", "total.rgb / detach(total.a)"), "nudg"),
    ],
    ids=["the port skips a number", "a link of the chain is cut"],
)
def test_the_checks_notice(book, run_chapter, edit, words):
    flag = book.chapter("25").folder / "inputs/flag.png"
    run = run_chapter("25", *TINY, "--input", flag, edits=[edit])
    assert run.status == 1 and words in run.output.splitlines()[-1]


def test_a_stripe_without_end_is_cut_short_and_other_shapes_stay(book):
    shapes = np.ones((2, 12), np.float32)
    shapes[:, :4] = [3, 3, -2, 2], [3, 3, 2, 2]
    before = shapes.copy()
    import_chapter(book, "25").limit_size(shapes)
    assert np.allclose(shapes[0], before[0]) and (shapes[:, 4:] == 1).all()
    along, across = np.linalg.norm(shapes[1, :4].reshape(2, 2) @ [[1, 1], [-1, 1]], axis=0)
    assert (along, across) == pytest.approx((2**0.5, np.hypot(6, 4)))


def test_too_many_shapes_are_refused(run_chapter):
    run = run_chapter("25", "--shapes", 10**12)
    assert run.status == 1 and run.output.splitlines()[-1].startswith("--shapes is too large")


def test_without_slangc_the_other_chapters_run(book, monkeypatch, capsys):
    ran = []
    monkeypatch.setattr(launch, "_launch", lambda root, script, *_, **__: ran.append(script))
    monkeypatch.setattr("sys.path", [])
    monkeypatch.setenv("PATH", os.devnull)
    assert launch.run_every_chapter(book, [], None) == 0
    skipped = {each.slug for each in book.chapters} - {script.parent.name for script in ran}
    assert skipped == {"17_sandbox", "25_slang"}  # the empty path hides 17's package too
    assert "slangc was not" in capsys.readouterr().out


def test_the_tools_read_slang(book):
    files = book.chapter("25").files
    users = {name for name, _ in lines_naming("shaders/shapes.slang", files)}
    assert users == {"shaders/draw.slang", "shaders/gradient.slang"}

    def place(name, word):
        text = files[f"shaders/{name}.slang"]
        lines = [("+" if word in line else " ", line) for line in text.splitlines()]
        return describe_place(lines, 0, len(lines))

    assert place("shapes", "exp(").startswith("in `paint()`")
    assert place("brushes", "/ 12.0").startswith("in `Box`")
    lines = tokenize(files["shaders/gradient.slang"], language_of("a.slang"))
    styles = {text: style for line in lines for style, text, _ in line}
    assert [styles[each] for each in ("import", "bwd_diff", "[Differentiable]")] == ["k", "k", "t"]
