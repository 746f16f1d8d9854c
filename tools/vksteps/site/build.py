"""Build the site: gather the pages, frame them, check their links, and write them out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
import posixpath
import sys

from vksteps.book import Book, BookError, Chapter
from vksteps.paths import CACHE, find_program
from vksteps.remedies import remedy
from vksteps.runs.drivers import bundled_driver, is_cpu, observe
from vksteps.site import epub, glossary, library, reference
from vksteps.site.compare import compare_page
from vksteps.site.contents import Part, arrange
from vksteps.site.frames import framed
from vksteps.site.gather import Gatherer
from vksteps.site.memo import Memo
from vksteps.site.output import write_site
from vksteps.site.page import Page
from vksteps.site.paper import print_page
from vksteps.site.registry import load_registry
from vksteps.site.search import search_index
from vksteps.site.templates import STATIC, Templates
from vksteps.site.terms import TermLinker


def build_site(
    book: Book, out: Path, cache: Path | None = None, only: Sequence[Chapter] = ()
) -> Path:
    """Write the site into `out`, and return its front page. `cache` is where runs are kept.

    If anything is wrong, all that can be made is still written, and a BookError lists the rest.
    With `only`, the other chapters are left out, and only these chapters' faults count.
    """
    memo = Memo((cache.parent if cache else CACHE) / "site")
    templates = Templates(memo.get("registry", (), load_registry))
    gatherer = Gatherer(book, templates, memo)
    chapters = gatherer.chapters(only or book.chapters, cache)
    prose = gatherer.prose_pages()
    sources = glossary.load_terms(book, templates, memo)
    terms = [term for source in sources.values() for term in source.terms]
    linker = TermLinker(terms)
    for page in [*prose.values(), *(chapter.page for chapter in chapters)]:
        page.html = linker.link(page.html)
    if "glossary" in prose:
        prose["glossary"] = glossary.glossary_page(prose["glossary"], terms, linker.link)
    written = [*prose.values(), *(chapter.page for chapter in chapters)]

    front = prose.pop("index", Page("index.html", "vksteps"))
    parts = arrange(prose, [chapter.page for chapter in chapters])
    pages = [page for part in parts for page in part.pages]
    bound = list(parts)  # what the EPUB and the printed book hold
    uses = reference.first_uses(chapters, pages, templates.registry.names.keys())
    tools = [reference.api_page(templates, uses), compare_page(templates, memo, chapters)]
    if book.chapters and (modules := book.chapters[0].library):
        inputs = modules, library.histories(chapters)
        page = memo.get("vkbase", inputs, lambda: library.library_page(templates, *inputs))
        tools.append(page)
        bound.append(Part("", "Reference", [page]))
    tools.append(print_page(templates, front, bound))

    files = _static_files() | {".nojekyll": b""}
    files[epub.URL] = epub.Epub(templates, memo, front, bound).data()
    files |= search_index(book, pages, chapters, uses, terms)
    for more in [page.files for page in written + tools] + [each.code.files for each in chapters]:
        files |= more
    files |= framed(templates, front, parts, Part("", "Reference", tools), chapters)
    write_site(out, files, prune=not gatherer.problems)  # a broken chapter keeps its last page

    judged = [chapter.page for chapter in chapters] if only else written
    folders = {chapter.folder for chapter in only}
    own_terms = [each for path, each in sources.items() if not only or path.parent in folders]
    judged = judged + [source.page for source in own_terms]
    left_out = {each.slug for each in book.chapters} - {each.slug for each in chapters}
    problems = gatherer.problems + [problem for page in judged for problem in page.problems]
    problems += glossary.clashes(list(sources.values()), own_terms)
    problems += _dead_links(judged, [front, *written, *tools], set(files), left_out)
    if surprises := [surprise for page in judged for surprise in page.surprises]:
        problems += _problems_among(surprises)
    if problems:
        raise BookError("\n".join(dict.fromkeys(problems)))
    return out / front.url


def _problems_among(surprises: list[str]) -> list[str]:
    """On another driver they only get a notice: it may lack a feature, or its layer a check."""
    pinned = bundled_driver()
    parts = {"driver": observe(pinned).get("devices"), "compiler": find_program("glslc")}
    if missing := next((name for name, found in parts.items() if not found), None):
        return [f"No {missing} was found, so the pages lack their results. {remedy(missing)}"]
    if pinned and is_cpu(pinned):
        return surprises
    lines = [f"  {each.splitlines()[0].rstrip(':')}" for each in surprises]
    heading = "These went otherwise on this machine, and their pages say so:"
    print(heading, *lines, "`vksteps doctor` checks this machine.", sep="\n", file=sys.stderr)
    return []


def _static_files() -> dict[str, bytes]:
    paths = {path.relative_to(STATIC.parent).as_posix(): path for path in STATIC.rglob("*")}
    shown = {name: path for name, path in sorted(paths.items()) if "/." not in name}
    return {name: path.read_bytes() for name, path in shown.items() if path.is_file()}


def _dead_links(
    judged: list[Page], targets: list[Page], files: set[str], left_out: set[str]
) -> Iterator[str]:
    pages = {page.url: page for page in targets}
    for link in (link for page in judged for link in page.links):
        path, _, anchor = link.url.partition("#")
        if posixpath.dirname(path) in left_out:
            continue
        if path not in files:
            yield f"{link.where}: the link to {link.written} leads to no page"
        elif anchor and (path not in pages or anchor not in pages[path].anchors):
            yield f"{link.where}: the link to {link.written} leads to no heading of that page"
