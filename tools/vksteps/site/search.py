"""What the search box searches. static/ranking.js indexes and ranks it."""

from collections.abc import Iterator, Sequence
from html import unescape
from pathlib import Path
import re
import tomllib
from typing import NamedTuple

from vksteps.book import Book, BookError, Files, read_text
from vksteps.site import glossary
from vksteps.site.definitions import definitions_in
from vksteps.site.gather import BuiltChapter
from vksteps.site.highlight import LIBRARY_URL
from vksteps.site.library import modules_of
from vksteps.site.memo import Memo
from vksteps.site.page import Page, data_script, for_paper, plain_text
from vksteps.site.reference import FirstUse

WORDS = Path("site", "pages", "search.toml")
TROUBLESHOOTING = "troubleshooting.html"

_DERIVED = ("objects", "timeline", "outline", "answers")  # other entries hold what they do
_HEADING = re.compile(r'<h[23] id="([^"]+)"[^>]*>(.*?)</h[23]>', re.DOTALL)
_TROUBLE = re.compile(
    r'<aside class="trouble" id="([^"]+)">.*?<strong[^>]*>(.*?)</strong></p>(.*?)</aside>', re.S
)
_ANSWER = re.compile(
    r'<li id="(answer-\d+)"><p class="asked">(.*?)</p>(.*?)(?=<li id="answer-|</section>)', re.S
)
_REPEATED = re.compile(  # the steps, and old lines of output or code, have other entries
    r'<figure class="patch wide" data-chapter.*?</figure>|<span class="seen">.*?</span>'
    r"|<(del|span) data-o=.*?\n</\1>",
    re.DOTALL,
)
_NOT_PROSE = re.compile(
    r'<figure class="(?:patch|run).*?</figure>|<(svg|pre)\b.*?</\1>|<p class="kicker.*?</p>', re.S
)
_PRE = re.compile(r"<pre\b[^>]*>(.*?)</pre>", re.DOTALL)
_QUOTED = re.compile("“(.+?)”")


class Entry(NamedTuple):
    kind: str
    title: str
    place: str
    url: str
    text: str = ""
    code: str = ""  # lines of programs and of their output
    names: Sequence[str] = ()  # other titles; in any title, "…" stands for a part that varies


def search_index(
    book: Book,
    memo: Memo,
    pages: list[Page],
    chapters: list[BuiltChapter],
    uses: list[FirstUse],
    terms: list[glossary.Term],
) -> dict[str, bytes]:
    def kept(slot: str, inputs: object, entries: Iterator[Entry]) -> list[Entry]:
        return memo.get(f"search/{slot}", inputs, lambda: list(entries))

    entries = []
    for page in pages:
        entries += kept(page.key, page.version, _prose_entries(page))
    for chapter in chapters:
        entries += kept(chapter.slug, chapter.code_version, _step_entries(chapter))
    entries += [
        Entry("Text", each.name, "Glossary", each.url, each.definition, names=each.forms)
        for each in terms
    ]
    library = book.chapters[0].library if book.chapters else {}
    entries += kept("vkbase", library, _library_entries(library))
    entries += [Entry("API", use.name, f"{use.place} {use.title}".strip(), use.url) for use in uses]
    return data_script("search-index.js", {"entries": entries, "words": _other_words(book)})


def _prose_entries(page: Page) -> Iterator[Entry]:
    """One for the page's opening, and one for each heading, "If you see" box and each answer."""
    html = _REPEATED.sub(" ", for_paper(page.html))
    opening, *rest = _HEADING.split(_TROUBLE.sub(" ", html))
    entry = _entry("Page", page.title, page.name.capitalize(), page.url, opening)
    yield entry._replace(names=[page.name, f"chapter {page.number:02}"] if page.number else [])
    if page.url == glossary.URL:  # its terms have entries of their own
        return
    # A section and its step get one address, so that the search shows only the better match.
    steps = {each.anchor: f"step-{each.step}" for each in page.headings if each.step}
    sections = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    kind = "Help" if page.url == TROUBLESHOOTING else "Text"
    boxes, answers = _TROUBLE.findall(html), _ANSWER.findall(html)
    for label, found in [(kind, sections), ("Help", boxes), ("Text", answers)]:
        for anchor, title, body in found:
            url = f"{page.url}#{steps.get(anchor, anchor)}"
            if anchor not in _DERIVED and body.strip():
                yield _entry(label, plain_text(title), page.title, url, body)


def _entry(kind: str, title: str, place: str, url: str, html: str) -> Entry:
    """Help on a message also answers for the messages that it quotes."""
    text = plain_text(_NOT_PROSE.sub(" ", html))
    code = unescape(re.sub("<[^>]*>", "", "\n".join(_PRE.findall(html))))
    quoted = _QUOTED.findall(text) if kind == "Help" else []
    return Entry(kind, title, place, url, text, _squeezed(code), quoted)


def _step_entries(chapter: BuiltChapter) -> Iterator[Entry]:
    page = chapter.page
    for step in chapter.code.steps:
        place, url = f"{page.title}, step {step.number}", f"{page.url}#step-{step.number}"
        names = [f"{page.name} step {step.number}", *sorted(step.introduced - {"main"})]
        yield Entry("Step", step.title, place, url, "", _squeezed("\n".join(step.added)), names)


def _library_entries(library: Files) -> Iterator[Entry]:
    for file, text in modules_of(library).items():
        module, summary = f"vkbase.{file.removesuffix('.py')}", text.partition("\n")[0].strip('"')
        names = [f"from {module} import", f"vkbase/{file}"]
        yield Entry("Code", module, "", f"{LIBRARY_URL}#{file}", summary, names=names)
        for name, definition in definitions_in(text).items():
            url = f"{LIBRARY_URL}#{file.removesuffix('.py')}.{name}"
            names = [f"from {module} import … {name}"]
            yield Entry("Code", name, module, url, "", _squeezed(definition.text), names)


def _squeezed(code: str) -> str:
    return "\n".join(" ".join(words) for line in code.splitlines() if (words := line.split()))


def _other_words(book: Book) -> dict[str, list[str]]:
    """For the book's words, what else a reader may call the thing."""
    path = book.root / WORDS
    try:
        words = tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise BookError(f"{WORDS.as_posix()}: {error}") from None
    for key, others in words.items():
        if not isinstance(others, list) or not all(isinstance(each, str) for each in others):
            raise BookError(f'{WORDS.as_posix()}: "{key}" takes a list of strings')
    return words
