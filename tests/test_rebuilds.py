"""A build into a site that exists gives what a first build would, and never costs a page."""

from itertools import count
import shutil

import pytest
from test_site_build import FILES, FIRST, PAGE, SCRIPT, SECOND
from vksteps.book import BookError, write_files
from vksteps.book.manifest import load_book
from vksteps.site import build_site

TWO, SCRIPT_TWO = "chapters/02_two/index.md", "chapters/02_two/main.py"
TERMS, EXTRA = "chapters/02_two/terms.md", "site/pages/extra.md"
FIGURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><text>{}</text></svg>'
TERM = "# Terms\n\n### Widget\n\n{} [Here](/02_two/index.md)\n"
BOOK = FILES | {
    PAGE: FIRST + "A widget, and `vkCreateFence`.\n\n![Shared](/figures/a.svg)\n",
    TERMS: TERM.format("A small thing."),
    EXTRA: "# Extra\n\nA widget again.\n",
    "site/pages/index.md": "# The book\n\nAll of it.\n",
    "site/pages/figures/a.svg": FIGURE.format("first"),
    "chapters/vkbase/common.py": "def settled() -> int:\n    return 42\n",
}
CONFLICT = "<<<<<<< HEAD\n"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def differing(one, other):
    return sorted(name for name in one.keys() | other if one.get(name) != other.get(name))


class Author:
    def __init__(self, root, runs):
        self.root, self.out, self.runs = root, root.parent / "site", runs
        self._copies = count()
        self.build()

    def build(self, files=None, only=()):
        write_files(self.root, files or {})
        book = load_book(self.root)
        build_site(book, self.out, self.runs, [book.chapter(name) for name in only])

    def first_build(self, files=None):
        """Of a copy of the book, which shares none of its cached pages."""
        root = shutil.copytree(self.root, self.root.with_name(f"copy {next(self._copies)}"))
        write_files(root, files or {})
        return contents(build_site(load_book(root), root / "site/build", self.runs).parent)

    def lose_the_cache(self):
        self.root = self.root.rename(self.root.with_name("moved"))


@pytest.fixture
def author(write_book, run_cache):
    return Author(write_book(BOOK).root, run_cache)


def test_each_kind_of_edit_reaches_every_file_that_shows_it(author, monkeypatch):
    manifest = (author.root / "chapters/book.toml").read_text()
    for edit in [
        {PAGE: BOOK[PAGE] + "\n## More\n\n`vkCreateBuffer` and `vkCreateFence`.\n"},
        {TWO: SECOND.replace("# Two", "# Deux")},
        {TWO: SECOND.replace("Say more", "Say it")},
        {TERMS: TERM.format("A large thing.")},
        {TERMS: TERM.format("A large thing.").replace("Widget", "Goal")},
        {"site/pages/figures/a.svg": FIGURE.format("second")},
        {"site/pages/index.md": "# Another name\n\nSome of it.\n"},
        {"site/pages/new.md": "# New\n\nA goal.\n"},
        {"chapters/01_one/main.py": SCRIPT.format("uno")},
        {"chapters/vkbase/common.py": "def settled() -> int:\n    return 43\n"},
        {"chapters/book.toml": manifest.replace("The only part", "Renamed") + 'primer = "new"\n'},
    ]:
        before = contents(author.out)
        author.build(edit)
        assert differing(before, contents(author.out)), edit
        assert differing(contents(author.out), author.first_build()) == [], edit
    monkeypatch.setenv("VKSTEPS_REPOSITORY", "https://example.org/book")
    (author.out / "02_two/step-1.html").unlink()
    author.build()
    assert differing(contents(author.out), author.first_build()) == []


def test_building_one_chapter_leaves_the_others_as_they_were_everywhere(author):
    new = BOOK[PAGE].replace("# One", "# First") + "\nSecond thoughts.\n"
    author.build({PAGE: new, TWO: SECOND + "Half a thou", SCRIPT_TWO: "def ("}, only=["01"])
    expected = author.first_build({TWO: SECOND, SCRIPT_TWO: BOOK[SCRIPT_TWO]})
    assert b"Second thoughts" in expected["search-index.js"]
    assert differing(contents(author.out), expected) == []


def test_a_first_build_of_one_chapter_has_no_other(author):
    shutil.rmtree(author.out)
    author.build(only=["02"])
    assert [path.name for path in author.out.glob("0*")] == ["02_two"]


@pytest.mark.parametrize(
    "broken",
    [
        {SCRIPT_TWO: "def ("},
        {SCRIPT_TWO: SCRIPT.format("new"), "chapters/02_two/goal.py": "def ("},  # it fails late
        {TWO: CONFLICT},
        {TERMS: CONFLICT},
        {EXTRA: CONFLICT},
    ],
    ids=lambda broken: [*broken][-1],
)
def test_what_fails_to_build_stays_as_it_was_and_the_rest_is_renewed(author, broken):
    edit = {PAGE: BOOK[PAGE].replace("# One", "# First")}
    expected = author.first_build(edit)
    with pytest.raises(BookError, match=[*broken][-1]):
        author.build(edit | broken)
    assert differing(contents(author.out), expected) == []


def test_chapters_that_the_cache_has_lost_are_made_again(author):
    author.lose_the_cache()
    author.build({PAGE: BOOK[PAGE] + "\nSecond thoughts.\n"}, only=["01"])
    assert differing(contents(author.out), author.first_build()) == []


@pytest.mark.parametrize("broken", [SCRIPT_TWO, EXTRA, TERMS])
def test_what_can_be_neither_built_nor_remembered_still_stays(author, capsys, broken):
    before = contents(author.out)
    author.lose_the_cache()
    with pytest.raises(BookError, match=broken):
        author.build({PAGE: BOOK[PAGE] + "\nSecond thoughts.\n", broken: CONFLICT})
    after = contents(author.out)
    assert after.keys() == before.keys() and b"Second thoughts" in after["01_one/index.html"]
    kept = ["search-index.js", "vksteps.epub", "print.html", "glossary.html", "02_two/index.html"]
    assert not set(differing(before, after)) & set(kept)
    assert all(link in after["01_one/index.html"] for link in (b"02_two/index", b"extra.html"))
    assert "stay as they were" in capsys.readouterr().err


def test_a_prose_edit_runs_nothing_though_a_wrong_side_fails(author, capsys):
    wrong = "\n```wrong It stops.\nmain.py: print( => raise SystemExit(\n```\n"
    author.build({TWO: SECOND + wrong})
    assert "Running" in capsys.readouterr().err
    author.build({TWO: SECOND + "\nA line above it.\n" + wrong})
    assert "Running" not in capsys.readouterr().err
    assert b"exit status 1" in contents(author.out)["02_two/index.html"]


def test_a_file_that_cannot_be_written_keeps_its_old_contents(author, monkeypatch):
    def full_disk(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    before = contents(author.out)
    with monkeypatch.context() as patch, pytest.raises(BookError, match="No space left"):
        patch.setattr("pathlib.Path.write_bytes", full_disk)
        author.build({PAGE: BOOK[PAGE] + "\nSecond thoughts.\n"})
    assert differing(contents(author.out), before) == []
    author.build()
    assert differing(contents(author.out), author.first_build()) == []
