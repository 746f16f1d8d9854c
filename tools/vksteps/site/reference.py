"""The pages that nobody writes: the API index, and each step's whole script."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
import re

from vksteps.site.gather import BuiltChapter
from vksteps.site.page import Heading, Page
from vksteps.site.registry import NAME
from vksteps.site.templates import Templates

_GROUPS = {
    "function": "Functions",
    "handle": "Handles",
    "structure": "Structures",
    "type": "Enumerations and other types",
    "constant": "Constants",
    "extension": "Extensions",
    "exception": "The binding’s exceptions",
    "setting": "Layers and environment variables",
}


@dataclass(frozen=True)
class FirstUse:
    name: str
    url: str
    place: str  # "3.2" for chapter 3, step 2
    title: str


def first_typed(chapters: list[BuiltChapter], known: Set[str]) -> dict[str, FirstUse]:
    """The step that first types each name.

    Python never spells a handle's type, so that belongs to the step that first makes one.
    """
    uses: dict[str, FirstUse] = {}
    for chapter in chapters:
        page = chapter.page
        for step in chapter.code.steps:
            url, place = f"{page.url}#step-{step.number}", f"{page.number}.{step.number}"
            for name in known & set(NAME.findall("\n".join(step.added))):
                uses.setdefault(name, FirstUse(name, url, place, step.title))
        for handle, call in page.makers.items():
            if call in uses:
                uses.setdefault(handle, replace(uses[call], name=handle))
    return uses


def first_uses(typed: dict[str, FirstUse], pages: list[Page]) -> list[FirstUse]:
    """Those, and for each name that no step types, the section that first mentions it."""
    uses = dict(typed)
    for page in sorted(pages, key=lambda page: not page.number):
        for name in page.names - uses.keys():
            uses[name] = FirstUse(name, _mention(page, name), str(page.number or ""), page.title)
    return sorted(uses.values(), key=lambda use: (use.name.lower(), use.name))


def _mention(page: Page, name: str) -> str:
    anchors = re.findall(r'<h[23] id="([^"]+)"', page.html[: page.html.find(f">{name}<") + 1])
    return f"{page.url}#{anchors[-1]}" if anchors else page.url


def api_page(templates: Templates, uses: list[FirstUse]) -> Page:
    groups = {
        Heading(f"{kind}s", title): members
        for kind, title in _GROUPS.items()
        if (members := [use for use in uses if templates.registry.kind(use.name) == kind])
    }
    html = templates.render("api.html", groups=groups)
    return Page("api.html", "API index", html, headings=list(groups))


def step_pages(templates: Templates, chapter: BuiltChapter) -> Iterator[Page]:
    for step in chapter.code.steps:
        html = templates.render("step.html", chapter=chapter, step=step)
        yield Page(f"{chapter.slug}/step-{step.number}.html", step.title, html)
