"""The whole book as one page, to be printed."""

import re

from markupsafe import Markup
from vksteps.site.contents import Part
from vksteps.site.page import Page, for_paper, key_of, relocate
from vksteps.site.templates import Templates

URL = "print.html"


def on_paper(page: Page) -> str:
    """The page's HTML. A link to a part that only the web has leads to the page's end."""
    html = for_paper(page.html)
    gone = page.anchors - set(re.findall(r' id="([^"]+)"', html))
    return html + "".join(f'<div id="{anchor}"></div>' for anchor in sorted(gone))


def print_page(templates: Templates, front: Page, parts: list[Part]) -> Page:
    pages = {page.url: page for part in parts for page in part.pages}

    def locate(path: str, anchor: str) -> str:
        if path in pages:
            return f"#{key_of(path)}" + (anchor and f"-{anchor}")
        return path + (anchor and f"#{anchor}")

    def body(page: Page) -> Markup:
        html = re.sub(r'( id="|"url\(#| href="#)', rf"\1{page.key}-", on_paper(page))
        return relocate(html.replace(' loading="lazy"', ""), locate)

    bodies = {url: body(page) for url, page in pages.items()}
    html = templates.render("print.html", front=front, parts=parts, bodies=bodies)
    return Page(URL, "The whole book on one page", html)
