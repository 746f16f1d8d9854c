"""Put the sidebar, the contents and the links to its neighbours around each page."""

from dataclasses import replace
import posixpath

from vksteps.site import reference
from vksteps.site.contents import Part
from vksteps.site.gather import BuiltChapter
from vksteps.site.page import Page, relocate, untranslated
from vksteps.site.templates import Templates


def framed(
    templates: Templates, front: Page, parts: list[Part], tools: Part, chapters: list[BuiltChapter]
) -> dict[str, bytes]:
    def frame(page: Page, kind: str, current: Page | None = None, **values: object) -> bytes:
        html = templates.render(
            "frame.html",
            page=page,
            kind=kind,
            current=current or page,
            front=front,
            parts=[*parts, tools],
            **values,
        )
        up = "../" * page.url.count("/")
        folder = posixpath.dirname(page.url) + "/"

        def locate(path: str, anchor: str) -> str:
            if path == page.url and anchor:
                return f"#{anchor}"
            near = path.removeprefix(folder) if path.startswith(folder) else up + path
            return (near or "./") + (anchor and f"#{anchor}")

        return relocate(untranslated(html), locate).encode()

    route = [page for part in parts for page in part.pages]
    bases = {page.base for page in route}
    ends = [page for page in route if page.name and page.name not in bases]  # the tree's leaves
    cover = replace(front, html=templates.render("front.html", front=front, parts=parts, ends=ends))
    files = {front.url: frame(cover, "front", after=next(iter(route), None))}
    for before, page, after in zip([front, *route], route, [*route[1:], None], strict=False):
        files[page.url] = frame(page, "text", before=before, after=after)
    for page in tools.pages:
        files[page.url] = frame(page, "tool")
    for chapter in chapters:
        steps = list(reference.step_pages(templates, chapter))
        for earlier, page, later in zip([None, *steps], steps, [*steps[1:], None], strict=False):
            files[page.url] = frame(page, "step", chapter.page, before=earlier, after=later)
    return files
