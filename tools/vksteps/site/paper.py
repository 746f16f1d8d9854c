"""The whole book as one page, to be printed."""

from collections.abc import Set
import re

from markupsafe import Markup
from vksteps.site.contents import Part
from vksteps.site.memo import Memo
from vksteps.site.page import Page, for_paper, key_of, relocate, untranslated
from vksteps.site.templates import Templates

URL = "print.html"
_MARK = "<!--page {}-->"


def on_paper(page: Page) -> str:
    """The page's HTML. A link to a part that only the web has leads to the page's end."""
    html = for_paper(page.html)
    gone = page.anchors - set(re.findall(r' id="([^"]+)"', html))
    return html + "".join(f'<div id="{anchor}"></div>' for anchor in sorted(gone))


def print_page(templates: Templates, front: Page, parts: list[Part]) -> Page:
    """With a mark in place of each page, since framing them all anew would be slow."""
    marks = {page.url: Markup(_MARK.format(page.url)) for part in parts for page in part.pages}
    html = templates.render("print.html", front=front, parts=parts, bodies=marks)
    return Page(URL, "The whole book on one page", html)


def filled(framed: bytes, memo: Memo, parts: list[Part]) -> bytes:
    """`print_page` in its frame, with the pages in place of their marks."""
    pages = {page.url: page for part in parts for page in part.pages}

    def body(mark: re.Match[bytes]) -> bytes:
        page = pages[mark[1].decode()]
        inputs = page.version, list(pages)
        return memo.get(f"paper/{page.key}", inputs, lambda: _among_others(page, pages.keys()))

    return re.sub(_MARK.format("(.+?)").encode(), body, framed)


def _among_others(page: Page, urls: Set[str]) -> bytes:
    def locate(path: str, anchor: str) -> str:
        if path in urls:
            return f"#{key_of(path)}" + (anchor and f"-{anchor}")
        return path + (anchor and f"#{anchor}")

    html = re.sub(r'( id="|"url\(#| href="#)', rf"\1{page.key}-", on_paper(page))
    return relocate(untranslated(html.replace(' loading="lazy"', "")), locate).encode()
