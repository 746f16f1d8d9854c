"""The index that the search box reads."""

from collections.abc import Iterator
import json
import re

from vksteps.site.gather import BuiltChapter
from vksteps.site.page import Page, for_paper, plain_text
from vksteps.site.reference import FirstUse

Entry = tuple[str, str, str, str, str]  # kind, title, place, address, text

_HEADING = re.compile(r'<h[23] id="([^"]+)">(.*?)</h[23]>', re.DOTALL)
_TROUBLE = re.compile(
    r'<aside class="trouble" id="([^"]+)">.*?<strong>(.*?)</strong></p>(.*?)</aside>', re.DOTALL
)
_COMPOUND_NAME = re.compile(r"\b(?=\w*(?:_|[a-z][A-Z]))\w+")
_NOT_PROSE = re.compile(
    r'<figure class="(?:patch|run).*?</figure>|<svg.*?</svg>|<p class="kicker.*?</p>', re.S
)


def _prose_entries(page: Page) -> Iterator[Entry]:
    """One for the page's opening, one for each heading, and one for each "If you see" box."""
    html = _NOT_PROSE.sub(" ", for_paper(page.html))
    opening, *rest = _HEADING.split(_TROUBLE.sub(" ", html))
    place = f"Chapter {page.number}" if page.number else ""
    yield "Page", page.title, place, page.url, plain_text(opening)
    # A section and its step get one address, so that the search shows only the better match.
    steps = {each.anchor: f"step-{each.step}" for each in page.headings if each.step}
    sections = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    for kind, found in [("Text", sections), ("Help", _TROUBLE.findall(html))]:
        for anchor, title, text in found:
            if anchor not in ("objects", "outline"):  # they repeat the API index and the steps
                url = f"{page.url}#{steps.get(anchor, anchor)}"
                yield kind, plain_text(title), page.title, url, plain_text(text)


def _step_entries(chapter: BuiltChapter) -> Iterator[Entry]:
    """A step is found by its title, and by the names that a reader may remember from its patch."""
    page = chapter.page
    for step in chapter.code.steps:
        names = " ".join(dict.fromkeys(_COMPOUND_NAME.findall("\n".join(step.added))))
        place = f"{page.title}, step {step.number}"
        yield "Step", step.title, place, f"{page.url}#step-{step.number}", names


def search_script(pages: list[Page], chapters: list[BuiltChapter], uses: list[FirstUse]) -> str:
    entries = [entry for page in pages for entry in _prose_entries(page)]
    entries += [entry for chapter in chapters for entry in _step_entries(chapter)]
    entries += [("API", use.name, f"{use.place} {use.title}".strip(), use.url, "") for use in uses]
    return f'vksteps.data["search-index.js"] = {json.dumps(entries, separators=(",", ":"))};\n'
