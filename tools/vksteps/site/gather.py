"""Render each written page, or take it from the cache if nothing that it depends on changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
import sys

from vksteps.book import Book, BookError, Chapter, Program, fences, read_text
from vksteps.runs import Run, run_all
from vksteps.runtime.cached import digest
from vksteps.site.chapter import ChapterPage, programs_of
from vksteps.site.code import ChapterCode, render_code
from vksteps.site.memo import Memo, digest_files
from vksteps.site.objects import Kind, object_tree
from vksteps.site.page import Page
from vksteps.site.prose import SHARED, Place, Prose
from vksteps.site.recipes import ByStep, barriers_by_step, render_recipes
from vksteps.site.templates import Templates
from vksteps.site.timeline import timeline_of

_PREVIOUS = "previous"


@dataclass(frozen=True)
class BuiltChapter:
    slug: str
    code: ChapterCode
    page: Page


@dataclass(frozen=True)
class _Plan:
    chapter: Chapter
    inputs: str
    code: ChapterCode
    programs: dict[str, Program]


class Gatherer:
    """A page that cannot be made is left out, and `problems` says why."""

    def __init__(self, book: Book, templates: Templates, memo: Memo) -> None:
        self.book, self.templates, self.memo = book, templates, memo
        self.problems: list[str] = []
        self.manifest = digest_files(book.root.glob("chapters/*.toml"))
        self.shared_figures = digest_files((book.root / SHARED / "figures").rglob("*"))
        self._step_runs: dict[str, list[Run]] = {}

    def prose_pages(self) -> dict[str, Page]:
        """Their recipes come from the chapters that have been gathered by now."""
        folder = self.book.root / SHARED
        figures = digest_files(path for path in folder.rglob("*") if path.suffix != ".md")
        pages = {}
        for path in sorted(folder.glob("[!.#]*.md")):
            with self._tolerant():
                source, make = path.read_bytes(), partial(self._prose_page, path)
                inputs = source, figures, b"```recipes" in source and self._step_runs
                pages[path.stem] = self.memo.get(f"page-{path.stem}", inputs, make)
        for chapter in self.book.chapters:
            if primer := pages.get(chapter.primer):
                primer.precedes, primer.part = chapter.number, chapter.part
        return pages

    def chapters(self, chapters: Sequence[Chapter], cache: Path | None) -> list[BuiltChapter]:
        plans, built = [], []
        for chapter in chapters:
            with self._tolerant():
                plans.append(self._plan(chapter))
        finished = {plan.chapter: plan.code.steps[-1].program for plan in plans}
        for plan in plans:
            if previous := plan.chapter.base:  # to tell which objects are new
                plan.programs[_PREVIOUS] = finished.get(previous) or previous.program()
        programs = [program for plan in plans for program in plan.programs.values()]
        runs = iter(run_all(programs, cache, _show_progress))
        for plan in plans:
            own = {name: next(runs) for name in plan.programs}
            self._step_runs[plan.chapter.slug] = [own[f"step-{s.number}"] for s in plan.code.steps]
            inputs = plan.inputs, self.shared_figures, list(own.values())
            with self._tolerant():
                make = partial(self._chapter_page, plan, own)
                page = self.memo.get(f"{plan.chapter.slug}-page", inputs, make)
                built.append(BuiltChapter(plan.chapter.slug, plan.code, page))
        return built

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        try:
            yield
        except BookError as error:
            self.problems.append(str(error))

    def _prose_page(self, path: Path) -> Page:
        page = Page(f"{path.stem}.html")
        place = Place(self.book.root, path.parent, path)
        prose = Prose(self.templates, page, place, read_text(path), {"content", "nav"})
        blocks = {"recipes": partial(render_recipes, self.book, self._barriers, prose)}
        for section in prose.sections:
            page.html += prose.headed(section, prose.render(section.tokens, blocks))
        return page

    def _barriers(self, chapter: Chapter) -> ByStep:
        runs = self._step_runs.get(chapter.slug, [])
        return self.memo.get(f"{chapter.slug}-barriers", runs, lambda: barriers_by_step(runs))

    def _plan(self, chapter: Chapter) -> _Plan:
        earlier = chapter.base.program() if chapter.base else None
        blocks = [(title, token.content) for title, _, token in fences(chapter.source, "step")]
        inputs = digest(self.manifest, chapter.program(), earlier, chapter.title, blocks)
        make_code = partial(render_code, self.templates, chapter)
        code = self.memo.get(f"{chapter.slug}-code", inputs, make_code)
        inputs += digest_files(chapter.folder.rglob("*"))
        programs = self.memo.get(f"{chapter.slug}-runs", inputs, lambda: programs_of(chapter, code))
        return _Plan(chapter, inputs, code, programs)

    def _chapter_page(self, plan: _Plan, runs: dict[str, Run]) -> Page:
        chapter = plan.chapter
        earlier = self._objects(chapter.base, runs[_PREVIOUS]) if chapter.base else Kind("")
        objects = self._objects(chapter, runs[f"step-{len(plan.code.steps)}"])
        traced = runs["timeline"]
        timeline = self.memo.get(
            f"{chapter.slug}-timeline", traced, lambda: timeline_of(traced.calls)
        )
        page = ChapterPage(self.templates, chapter, plan.code, runs)
        return page.render(objects, earlier, timeline)

    def _objects(self, chapter: Chapter, run: Run) -> Kind:
        slot, parents = f"{chapter.slug}-objects", self.templates.registry.parents
        return self.memo.get(slot, run, lambda: object_tree(run.calls, parents))


def _show_progress(done: int, total: int) -> None:
    text = f"Running the steps: {done} of {total}"
    if sys.stderr.isatty():
        print(f"\r{text}", end="\n" if done == total else "", file=sys.stderr)
    elif done % 20 == 0 or done == total:
        print(text, file=sys.stderr)
