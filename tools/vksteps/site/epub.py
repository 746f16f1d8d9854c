"""The book as an EPUB."""

from functools import partial
import io
import mimetypes
import re
import time
import uuid
import zipfile

from markupsafe import Markup
from vksteps.runtime.cached import digest
from vksteps.site.contents import Part
from vksteps.site.memo import Memo
from vksteps.site.page import Page, key_of, relocate
from vksteps.site.paper import on_paper
from vksteps.site.reflow import reflow
from vksteps.site.templates import STATIC, Templates

URL = "vksteps.epub"

_CONTAINER = b"""<?xml version="1.0"?>
<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container">
<rootfiles><rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles>
</container>
"""
_DRAWING = re.compile(r'<svg [^>]*aria-label="([^"]*)".*?</svg>(?!\s*</(?:g|svg)>)', re.DOTALL)
_TYPES = mimetypes.MimeTypes().types_map[True] | {".xhtml": "application/xhtml+xml"}


class Epub:
    def __init__(self, templates: Templates, memo: Memo, front: Page, parts: list[Part]) -> None:
        self.templates, self.memo, self.front, self.parts = templates, memo, front, parts
        self.pages = [page for part in parts for page in part.pages]
        self._urls = sorted(page.url for page in self.pages)
        self._figure_sheet = _plain_sheet("figures.css")
        self._setting = digest(self._urls, self._figure_sheet)

    def data(self) -> bytes:
        files = {
            "title.xhtml": self._document("epub-title.xml"),
            "nav.xhtml": self._document("epub-nav.xml"),
            "book.css": _plain_sheet("epub.css").encode(),
        }
        for page in self.pages:
            inputs = page.version, self._setting
            files |= self.memo.get(f"epub/{page.key}", inputs, partial(self._files_of, page))
        files["book.opf"] = self._document(
            "epub-package.xml",
            types={name: _TYPES[name[name.rindex(".") :]] for name in files},
            pages=self.pages,
            identifier=uuid.uuid5(uuid.NAMESPACE_OID, digest(self.front.title)),
            modified=time.strftime("%Y-%m-%dT00:00:00Z", time.gmtime()),
        )
        first = {"mimetype": b"application/epub+zip", "META-INF/container.xml": _CONTAINER}
        with zipfile.ZipFile(archive := io.BytesIO(), "w") as book:
            for name, data in (first | files).items():
                stored = name in first or name.startswith("pictures/")
                method = zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED
                book.writestr(zipfile.ZipInfo(name), data, method, 1)
        return archive.getvalue()

    def _files_of(self, page: Page) -> dict[str, bytes]:
        """Its document, with the pictures and drawings that this shows."""

        def convert(svg: str) -> bytes:
            from vksteps.site.drawings import standalone  # slow to import, and seldom needed

            return standalone(svg, self._figure_sheet)

        def as_image(svg: re.Match[str]) -> str:
            name = f"drawings/{digest(svg[0])}.svg"
            inputs = svg[0], self._figure_sheet
            files[name] = self.templates.memo.piece(inputs, partial(convert, svg[0]))
            return f'<img class="drawing" src="{name}" alt="{svg[1]}" style="max-width:100%"/>'

        html = on_paper(page)
        files = {url: data for url, data in page.files.items() if url in html}
        body = Markup(_DRAWING.sub(as_image, html))
        return files | {f"{page.key}.xhtml": self._document("epub-page.xml", page=page, body=body)}

    def _document(self, template: str, **values: object) -> bytes:
        def locate(path: str, anchor: str) -> str | None:
            if path in self._urls:
                return f"{key_of(path)}.xhtml" + (anchor and f"#{anchor}")
            return path if path.startswith("pictures/") else None

        html = self.templates.render(template, front=self.front, parts=self.parts, **values)
        return reflow(str(relocate(html, locate))).encode()


def _plain_sheet(name: str) -> str:
    """With the light theme's values in place of its variables, which e-readers lack."""
    theme, sheet = ((STATIC / each).read_text(encoding="utf-8") for each in ("theme.css", name))
    values = {
        variable: re.sub(r"light-dark\((.+?),.*\)", r"\1", value)
        for variable, value in re.findall(r"(--[\w-]+): ([^;]+);", theme)
    }
    return re.sub(r"var\((--[\w-]+)\)", lambda use: values.get(use[1], use[0]), sheet)
