"""What a page may hold besides prose and steps, in a small book."""

import re
import zipfile

import pytest
from vksteps.book import BookError
from vksteps.site import build_site

SCRIPT = """from PIL import Image


def main() -> None:
    Image.new("RGB", (8, 8), "green").save("out.png")
    print("sum 4 in 1.5 ms")


if __name__ == "__main__":
    main()
"""
PAGE = "chapters/01_one/index.md"
OPENING = "# One\n\nThe goal.\n\n## Begin\n\n```step Begin\nmain.py\n```\n\n"  # ten lines
DRAWING = '<svg viewBox="0 0 9 9"><text>{}</text></svg>'


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def build(write_book, out, run_cache):
    """build(PROSE from line 11 of the chapter's page, {other files}) gives that page's HTML."""

    def run(prose="", files=None):
        files = {"chapters/01_one/main.py": SCRIPT, PAGE: OPENING + prose, **(files or {})}
        build_site(write_book(files), out, run_cache)
        return (out / "01_one/index.html").read_text(encoding="utf-8")

    return run


def sides(html):
    return re.search(r'"side wrong"(.*)"side right"(.*?)<figcaption', html, re.DOTALL).groups()


def test_the_wrong_picture_stands_beside_the_right_one(build, out):
    html = build('```wrong Too *red*.\nmain.py: "green" => "red"  if "<b>" else 0\n```\n')
    wrong, right = (re.search(r'src="../(.*?)"', side)[1] for side in sides(html))
    assert wrong != right and html.index(right) < html.index('"side wrong"')  # the step's own
    assert "Too <em>red</em>." in html and "&lt;b&gt;" in html and "sum 4" not in sides(html)[0]
    assert {wrong, right} <= set(zipfile.ZipFile(out / "vksteps.epub").namelist())


def test_a_wrong_side_that_fails_shows_why(build):
    wrong, right = sides(build('```wrong No.\nmain.py: print("sum 4 => exit("none\n```\n'))
    assert "exit status 1" in wrong and "none in" in wrong
    assert "exit status" not in right and "sum 4" in right


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("wrong A.\nmain.py: 1.5 ms => 22 ms", "11: the wrong side comes out like the right one"),
        ("wrong A.\nmain.py: blue => red", "12: `blue` must occur once in step 1's main.py"),
        ("wrong A.\nas fast", "12: `as fast` is not one of"),
        ("wrong A.\nrun --size 1x1", "11: a `wrong` block needs a caption and"),
    ],
)
def test_a_wrong_block_that_shows_nothing_fails_the_build(build, block, message):
    with pytest.raises(BookError, match=re.escape(f"{PAGE}:{message}")):
        build(f"```{block}\n```\n")


def test_a_chapter_follows_a_change_in_a_shared_figure(build):
    for word in ("early", "late"):
        figure = {"site/pages/figures/a.svg": DRAWING.format(word)}
        assert f"<text>{word}</text>" in build("![A](/figures/a.svg)", figure)


def test_a_primer_stands_before_its_chapter(build, out):
    manifest = '[[part]]\ntitle = "A"\n[[part.chapter]]\nslug = "01_one"\nprimer = "ideas"\n'
    pages = {f"site/pages/{name}.md": f"# {name}\n\nText.\n" for name in ("ideas", "setup")}
    html = build("", {"chapters/book.toml": manifest, **pages})
    assert 'rel="prev" href="../ideas.html"' in html and "Appendices" not in html
    assert 'rel="prev" href="setup.html"' in (out / "ideas.html").read_text(encoding="utf-8")
    contents = zipfile.ZipFile(out / "vksteps.epub").read("nav.xhtml").decode()
    assert re.findall(r'href="p-(\w+)', contents) == ["setup", "ideas", "01_one"]
