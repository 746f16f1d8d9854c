"""The order of the book."""

from dataclasses import dataclass
from itertools import groupby

from vksteps.site.page import Page

OPENING = ("preface", "setup")
APPENDICES = ("troubleshooting", "glossary", "mantle", "render-passes")
NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")


@dataclass(frozen=True)
class Part:
    label: str
    title: str
    pages: list[Page]


def _place(page: Page) -> tuple[int, int, int]:
    assert page.part
    if number := page.precedes or page.number:
        return page.part.number, 0, number
    return page.part.number, 1, page.part.pages.index(page.url.removesuffix(".html"))


def arrange(prose: dict[str, Page], chapters: list[Page]) -> list[Part]:
    """A page of site/pages that is listed neither above nor in the manifest comes last."""
    parts = [Part("", "Start here", [prose[name] for name in OPENING if name in prose])]
    main = [*(page for page in prose.values() if page.part), *chapters]
    main.sort(key=_place)
    for part, pages in groupby(main, key=lambda page: page.part):
        assert part
        parts.append(Part(f"Part {NUMERALS[part.number - 1]}", part.title, list(pages)))
    names = [name for name in dict.fromkeys([*APPENDICES, *prose]) if name not in OPENING]
    others = [prose[name] for name in names if name in prose and not prose[name].part]
    parts.append(Part("", "Appendices", others))
    return [part for part in parts if part.pages]
