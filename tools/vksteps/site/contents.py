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


def arrange(prose: dict[str, Page], chapters: list[Page]) -> list[Part]:
    """A page of site/pages that is not listed above comes last."""
    parts = [Part("", "Start here", [prose[name] for name in OPENING if name in prose])]
    for part, pages in groupby(chapters, key=lambda page: page.part):
        assert part
        parts.append(Part(f"Part {NUMERALS[part.number - 1]}", part.title, list(pages)))
    names = [name for name in dict.fromkeys([*APPENDICES, *prose]) if name not in OPENING]
    parts.append(Part("", "Appendices", [prose[name] for name in names if name in prose]))
    return [part for part in parts if part.pages]
