"""The whole book as one printable page, and as an EPUB."""

import io
import mimetypes
import re
import time
import uuid
import zipfile

from markupsafe import Markup
from vksteps.runtime.cached import digest
from vksteps.site.contents import Part
from vksteps.site.page import Page, for_paper, key_of, relocate
from vksteps.site.templates import STATIC, Templates

_CONTAINER = """<?xml version="1.0"?>
<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>
"""


class Edition:
    def __init__(self, templates: Templates, front: Page, parts: list[Part]) -> None:
        self.templates, self.front, self.parts = templates, front, parts
        self.pages = [page for part in parts for page in part.pages]
        self._bodies = {page.url: for_paper(page.html) for page in self.pages}
        self._pictures = {url: data for page in self.pages for url, data in page.files.items()}

    def printable(self) -> Page:
        def locate(path: str, anchor: str) -> str:
            if path in self._bodies:
                return f"#{key_of(path)}" + (anchor and f"-{anchor}")
            return path + (anchor and f"#{anchor}")

        bodies = {}
        for page in self.pages:
            html = re.sub(r'( id="|"url\(#| href="#)', rf"\1{page.key}-", self._bodies[page.url])
            bodies[page.url] = relocate(html.replace(' loading="lazy"', ""), locate)
        html = self.templates.render(
            "print.html", front=self.front, parts=self.parts, bodies=bodies
        )
        return Page("print.html", "The whole book on one page", html)

    def epub(self) -> bytes:
        def locate(path: str, anchor: str) -> str | None:
            if path in self._bodies:
                return f"{key_of(path)}.xhtml" + (anchor and f"#{anchor}")
            return path if path in self._pictures else None

        def document(template: str, **values: object) -> bytes:
            html = self.templates.render(template, front=self.front, parts=self.parts, **values)
            html = relocate(html, locate)
            return re.sub(r' (loading="lazy"|tabindex="-?\d")', "", html).encode()

        files = {"title.xhtml": document("epub-title.xml"), "nav.xhtml": document("epub-nav.xml")}
        for page in self.pages:
            body = Markup(self._bodies[page.url])
            files[f"{page.key}.xhtml"] = document("epub-page.xml", page=page, body=body)
        files |= {"book.css": _epub_stylesheet().encode(), **self._pictures}
        types = {name: _media_type(name) for name in files}
        files["book.opf"] = document(
            "epub-package.xml",
            types=types,
            drawn={name for name in files if name.endswith("xhtml") and b"<svg" in files[name]},
            pages=self.pages,
            identifier=uuid.uuid5(uuid.NAMESPACE_OID, digest(self.front.title)),
            modified=time.strftime("%Y-%m-%dT00:00:00Z", time.gmtime()),
        )

        with zipfile.ZipFile(archive := io.BytesIO(), "w") as book:
            first = {"mimetype": b"application/epub+zip"}
            for name, data in {**first, "META-INF/container.xml": _CONTAINER, **files}.items():
                stored = name in first or name in self._pictures
                method = zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED
                book.writestr(zipfile.ZipInfo(name), data, method, 3)  # type: ignore[arg-type]
        return archive.getvalue()


def _media_type(name: str) -> str | None:
    return "application/xhtml+xml" if name.endswith(".xhtml") else mimetypes.guess_type(name)[0]


def _epub_stylesheet() -> str:
    """The site's rules in the light theme's colours, written out, for readers lack variables."""
    theme, *sheets = (
        (STATIC / f"{name}.css").read_text(encoding="utf-8")
        for name in ("theme", "prose", "code", "figures", "epub")
    )
    values = {
        name: re.sub(r"light-dark\((.+?),.*\)", r"\1", value)
        for name, value in re.findall(r"(--[\w-]+): ([^;]+);", theme)
    }
    sheet = re.sub(r"var\((--[\w-]+)\)", lambda match: values[match[1]], "\n".join(sheets))
    # EPUBCheck 4 rejects a size in rem within the `font` shorthand.
    return re.sub(r"(font: [\w ]*?)([\d.]+rem)([^;]*;)", r"\g<1>1em\3 font-size: \2;", sheet)
