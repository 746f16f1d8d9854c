"""The figures that a reader can move, in Firefox."""

import shutil

from browser import Reader
import pytest
from selenium.webdriver import Keys
from vksteps.book import write_files
from vksteps.book.manifest import load_book
from vksteps.site import build_site

FIGURES = ["dispatch", "barrier", "frames-in-flight", "frustum"]
SET = """const [name, values] = arguments;
const figure = document.querySelector(`[data-figure=${name}]`);
const form = figure.querySelector("form");
for (const [key, value] of Object.entries(values)) form.elements.namedItem(key).value = value;
form.dispatchEvent(new Event("input"));
return figure.querySelector("[role=status]").textContent.replaceAll("\\u00a0", " ");"""
# The labels in a figure's boxes of one tint.
LABELS = """const [name, tint] = arguments;
const boxes = document.querySelectorAll(`[data-figure=${name}] .live rect.${tint}`);
return [...boxes].map((box) => box.nextElementSibling.textContent);"""


@pytest.fixture(scope="module")
def reader(browser, book, tmp_path_factory, run_cache):
    root = tmp_path_factory.mktemp("movable")
    page = "# Figures\n\n" + "".join(f"![A figure](/figures/{name}.svg)\n\n" for name in FIGURES)
    write_files(root, {"chapters/book.toml": "", "site/pages/figures.md": page})
    shutil.copytree(book.root / "site/pages/figures", root / "site/pages/figures")
    build_site(load_book(root), root / "out", run_cache)
    reader = Reader(browser, root / "out")
    reader.open("figures.html")
    reader.until(lambda: len(reader.all(".live svg")) == len(FIGURES))
    yield reader
    assert reader.run("return window.errors") == []


@pytest.mark.parametrize("name", FIGURES)
def test_the_still_is_what_the_script_draws(reader, book, name, tmp_path):
    drawn = reader.run(f"return document.querySelector('[data-figure={name}]').still()")
    write_files(tmp_path, {f"{name}.svg": drawn})
    still = book.root / f"site/pages/figures/{name}.svg"
    assert still.read_text("utf-8") == drawn, f"Copy {tmp_path / still.name} over {still}."


def test_the_keyboard_moves_a_figure_and_does_not_turn_the_page(reader):
    reader.run(SET, "dispatch", {"count": 12, "size": 4, "cap": 12})
    reader.find("[name=count]").send_keys(Keys.ARROW_RIGHT)
    assert "invocations 13, 14 and 15 are spare" in reader.text("[data-figure=dispatch] .live p")
    assert not reader.find(".live ~ .drawing").is_displayed()


def test_a_capped_dispatch_takes_each_element_once(reader):
    assert "stride of 6" in reader.run(SET, "dispatch", {"count": 14, "size": 3, "cap": 2})
    first = ["0", "6", "12", "1", "7", "13", "2", "8"]
    assert reader.run(LABELS, "dispatch", "blue") == sorted(first, key=int) + first


def test_a_barrier_takes_in_earlier_source_stages_and_later_destination_stages(reader):
    reader.run(SET, "barrier", {"source": "FRAGMENT_SHADER", "destination": "FRAGMENT_SHADER"})
    assert reader.run(LABELS, "barrier", "amber") == ["vertex", "fragment"]
    assert reader.run(LABELS, "barrier", "blue") == ["fragment", "colour out"]
    awaited, held = (reader.all(f"[data-figure=barrier] .live rect.{t}") for t in ("amber", "blue"))
    assert awaited[-1].rect["x"] + awaited[-1].rect["width"] <= held[0].rect["x"]


@pytest.mark.parametrize(
    ("slots", "cpu", "gpu", "period", "latency"),
    [(1, 4, 12, 16, 16), (2, 4, 12, 12, 24), (3, 15, 16, 16, 48), (3, 12, 4, 12, 16)],
)
def test_frames_in_flight_trade_latency_for_rate(reader, slots, cpu, gpu, period, latency):
    says = reader.run(SET, "frames-in-flight", {"slots": slots, "cpu": cpu, "gpu": gpu})
    assert f"every {period} ms" in says and f"and {latency} ms after" in says
    assert ("The CPU never waits" in says) == (period == cpu)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "Kept whole: B and C. Cut: E. Too near or behind: A. Too far: D. Off to the side: F."),
        ({"far": 13, "angle": 70}, "Kept whole: B, C, D and E."),
        ({"forward": 2.5}, "Cut: B"),
        ({"turn": -45}, "Kept whole: F."),
    ],
)
def test_the_frustum_keeps_what_is_inside_it(reader, change, words):
    start = {"angle": 50, "near": 2, "far": 10, "forward": 0, "turn": 0}
    assert words in reader.run(SET, "frustum", start | change)


def test_on_a_phone_nothing_scrolls_sideways(reader):
    reader.driver.browsing_context.set_viewport(
        reader.driver.current_window_handle, {"width": 375, "height": 800}
    )
    widths = (
        "return [...document.querySelectorAll('.live svg')].map((e) => e.viewBox.baseVal.width)"
    )
    reader.until(lambda: max(reader.run(widths)) <= 375)
    assert all(each.get_property("scrollWidth") <= 375 for each in reader.all(".scroller"))
    reader.open("figures.html")
    reader.until(lambda: len(reader.all(".live svg")) == len(FIGURES))
