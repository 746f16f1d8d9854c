"""Render each written page, or take it from the cache if nothing that it depends on changed."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
import sys
from urllib.parse import quote

from vksteps.book import SCRIPT, Book, BookError, Chapter, Program, fences, read_text
from vksteps.runs import Run, run_all, trace
from vksteps.runs.cache import conditions
from vksteps.runtime.cached import digest
from vksteps.site import excerpts
from vksteps.site.chapter import ChapterPage, programs_of
from vksteps.site.code import ChapterCode, render_code
from vksteps.site.memo import Memo, Stamps, digest_files, stamps
from vksteps.site.objects import Kind, object_tree
from vksteps.site.page import Page
from vksteps.site.prose import SHARED, Place, Prose
from vksteps.site.recipes import ByStep, barriers_by_step, render_recipes
from vksteps.site.templates import Templates
from vksteps.site.timeline import timeline_of

_PREVIOUS = "previous"


@dataclass(frozen=True)
class _Record:
    """A chapter as it was last built."""

    sources: str  # a digest of them
    code: str  # its slot in the memo
    runs: str  # a digest of its steps' runs
    args: tuple[str, ...]  # of its last step
    page: Page
    reusable: dict[str, tuple[Run, Stamps]]  # by a digest of the program and the conditions


@dataclass(frozen=True)
class BuiltChapter:
    slug: str
    page: Page
    code_version: str  # stands for the code among a memo's inputs
    runs_version: str
    load_code: Callable[[], ChapterCode] = field(repr=False)

    @property
    def code(self) -> ChapterCode:
        """It is large, and read only when something has to be made from it again."""
        return self.load_code()


@dataclass(frozen=True)
class _Plan:
    chapter: Chapter
    slot: str
    code: ChapterCode
    programs: dict[str, Program]

    @property
    def args(self) -> tuple[str, ...]:
        return self.code.steps[-1].program.args


class Gatherer:
    """A page that cannot be made, or is not asked for, stays as it is if the site has it already.

    `problems` says why one could not be made. If the cache has lost such a page too, only its
    title is known, and it is among the `lost`.
    """

    def __init__(
        self, book: Book, templates: Templates, memo: Memo, runs: Path | None, present: Set[str]
    ) -> None:
        self.book, self.templates, self.memo = book, templates, memo
        self.run_cache, self.present = runs, present
        self.problems: list[str] = []
        self.stale: set[str] = set()  # the addresses of pages that stay as they were
        self.lost: list[Page] = []
        self._built: dict[str, BuiltChapter] = {}
        self._codes: dict[str, ChapterCode] = {}
        shared = (path for path in (book.root / SHARED).rglob("*") if path.suffix != ".md")
        self._figures = {path: {path.name.encode(), quote(path.name).encode()} for path in shared}
        self._manifest = digest_files(book.root.glob("chapters/*.toml"))
        self._conditions = conditions()
        library = digest_files(book.root.glob("chapters/vkbase/**/*"))
        common = digest(self._manifest, library, self._conditions)
        self._sources = {each: digest(common, self._files_of(each)) for each in book.chapters}
        self._records: dict[Chapter, _Record] = {
            each: record for each in book.chapters if (record := memo.last(f"{each.slug}-page"))
        }

    def chapters(self, wanted: Sequence[Chapter]) -> list[BuiltChapter]:
        shown = [each for each in self.book.chapters if _url(each) in self.present]
        # One that the cache has lost is made again, for the contents and the search need it.
        forgotten = [each for each in shown if each not in wanted and not self._is_kept(each)]
        faults = self._renew([*dict.fromkeys(wanted), *forgotten])
        self.problems += [fault for chapter, fault in faults.items() if chapter in wanted]
        for chapter in (each for each in shown if each.slug not in self._built):
            self.stale.add(_url(chapter))
            if self._is_kept(chapter):
                self._adopt(chapter)
            else:
                self.lost.append(_stand_in(chapter))
        return [self._built[slug] for slug in sorted(self._built)]

    def prose_pages(self) -> dict[str, Page]:
        """Their recipes come from the chapters that have been gathered by now."""
        paths = sorted((self.book.root / SHARED).glob("[!.#]*.md"))
        pages = {path.stem: page for path in paths if (page := self._renew_prose(path))}
        for chapter in self.book.chapters:
            if primer := pages.get(chapter.primer):
                primer.precedes, primer.part = chapter.number, chapter.part
        for part in self.book.parts:
            for name in pages.keys() & part.pages:
                pages[name].part = part
        return pages

    def _renew(self, chapters: list[Chapter]) -> dict[Chapter, str]:
        """Bring them up to date, and return what kept any of them from it."""
        faults: dict[Chapter, str] = {}

        @contextmanager
        def tolerant(chapter: Chapter) -> Iterator[None]:
            try:
                yield
            except BookError as error:
                faults[chapter] = str(error)

        plans = []
        for chapter in chapters:
            # A run that went wrong is tried again, since the fault may have been the machine's.
            if self._is_current(chapter) and not self._records[chapter].page.surprises:
                self._adopt(chapter)
            else:
                with tolerant(chapter):
                    plans.append(self._plan(chapter))
        args = {chapter: record.args for chapter, record in self._records.items()}
        args |= {plan.chapter: plan.args for plan in plans}
        for plan in plans:
            if base := plan.chapter.base:  # to tell which objects are new; it has been run so
                plan.programs[_PREVIOUS] = base.program(args=args.get(base, ()))
        for plan, runs in zip(plans, self._run(plans), strict=True):
            with tolerant(plan.chapter):
                self._record(plan, runs)
                self._adopt(plan.chapter)
        return faults

    def _run(self, plans: list[_Plan]) -> list[dict[str, Run]]:
        """All together, so that every core has work until the end."""
        found = [self._reused(plan) for plan in plans]
        missing = [
            (own, name, program)
            for plan, own in zip(plans, found, strict=True)
            for name, program in plan.programs.items()
            if name not in own
        ]
        programs = [program for _, _, program in missing]
        runs = run_all(programs, self.run_cache, _show_progress) if programs else []
        for (own, name, _), run in zip(missing, runs, strict=True):
            own[name] = run
        return found

    def _reused(self, plan: _Plan) -> dict[str, Run]:
        """Those of the last page, with the failures that it means to show: `run_all` keeps none."""
        record, found = self._records.get(plan.chapter), {}
        reusable = record.reusable if record and not record.page.surprises else {}
        for name, program in plan.programs.items():
            run, was = reusable.get(digest(program, self._conditions), (None, None))
            if run and was == _stamps_of(run):
                found[name] = run
        return found

    def _files_of(self, chapter: Chapter) -> str:
        """A digest of those that its page is made from. Nothing is parsed, so that it is quick."""
        files = [*chapter.folder.rglob("*")]
        for each in filter(None, [chapter, chapter.base]):
            files += [each.folder / SCRIPT, *(each.root / "shaders" / each.slug).rglob("*")]
        pages = [path for path in files if path.suffix == ".md" and path.is_file()]
        return digest_files(files) + self._shown_by(pages)

    def _shown_by(self, pages: Iterable[Path]) -> str:
        """Of the figures in site/pages that these pages name."""
        text = b"".join(path.read_bytes() for path in pages)
        named = (path for path, names in self._figures.items() if any(n in text for n in names))
        return digest_files(named)

    def _is_current(self, chapter: Chapter) -> bool:
        return chapter in self._records and self._records[chapter].sources == self._sources[chapter]

    def _is_kept(self, chapter: Chapter) -> bool:
        """Once its sources have moved on, its code could not be made again as it was."""
        record = self._records.get(chapter)
        return self._is_current(chapter) or bool(record and self.memo.last(record.code))

    def _adopt(self, chapter: Chapter) -> None:
        record = self._records[chapter]
        load = partial(self._code, chapter, record.code)
        self._built[chapter.slug] = BuiltChapter(
            chapter.slug, record.page, record.code, record.runs, load
        )

    def _code(self, chapter: Chapter, slot: str) -> ChapterCode:
        if not (code := self._codes.get(slot) or self.memo.last(slot)):
            self.memo.put(slot, code := render_code(self.templates, chapter))
        return self._codes.setdefault(slot, code)

    def _plan(self, chapter: Chapter) -> _Plan:
        earlier = chapter.base.program() if chapter.base else None
        blocks = [(title, token.content) for title, _, token in fences(chapter.source, "step")]
        version = digest(self._manifest, chapter.program(), earlier, chapter.title, blocks)
        slot = f"{chapter.slug}-code-{version}"  # so the last good one outlives a failed build
        code = self._code(chapter, slot)
        return _Plan(chapter, slot, code, programs_of(chapter, code))

    def _record(self, plan: _Plan, runs: dict[str, Run]) -> None:
        chapter = plan.chapter
        steps = digest([runs[f"step-{step.number}"] for step in plan.code.steps])
        page = self._page(plan, runs)
        reusable = {
            digest(plan.programs[name], self._conditions): (replace(run), _stamps_of(run))
            for name, run in runs.items()
        }
        record = _Record(self._sources[chapter], plan.slot, steps, plan.args, page, reusable)
        self.memo.put(f"{chapter.slug}-page", record)
        self._records[chapter] = record
        self.memo.forget(f"{chapter.slug}-code-*", but=plan.slot)

    def _page(self, plan: _Plan, runs: dict[str, Run]) -> Page:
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

    def _renew_prose(self, path: Path) -> Page | None:
        source, slot, url = path.read_bytes(), f"page-{path.stem}", f"{path.stem}.html"
        traces = sorted((slug, each.runs_version) for slug, each in self._built.items())
        code = excerpts.files_named(self.book.root, source.decode(errors="replace"))
        shown = self._shown_by([path]), digest_files(code), code and self._conditions
        inputs = digest(source, shown, b"```recipes" in source and traces)
        made_from, page = self.memo.last(slot) or ("", None)
        try:
            if made_from != inputs:
                self.memo.put(slot, (inputs, page := self._prose_page(path)))
        except BookError as error:
            self.problems.append(str(error))
            if url not in self.present:
                return None
            self.stale.add(url)
            if not page:
                self.lost.append(page := Page(url, path.stem.capitalize()))
        return page

    def _prose_page(self, path: Path) -> Page:
        page = Page(f"{path.stem}.html")
        place = Place(self.book.root, path.parent, path)
        prose = Prose(self.templates, page, place, read_text(path), {"content", "nav"})
        blocks = {
            "recipes": partial(render_recipes, self.book, self._barriers, prose),
            "excerpt": partial(excerpts.render_excerpt, prose),
            "example": partial(excerpts.render_example, self.book, self.run_cache, prose),
        }
        for section in prose.sections:
            page.html += prose.headed(section, prose.render(section.tokens, blocks))
        return page

    def _barriers(self, chapter: Chapter) -> ByStep:
        if not (built := self._built.get(chapter.slug)):
            return []

        def read() -> ByStep:
            programs = [step.program for step in built.code.steps]
            return barriers_by_step(run_all(programs, self.run_cache, _show_progress))

        return self.memo.get(f"{chapter.slug}-barriers", built.runs_version, read)


def _stamps_of(run: Run) -> Stamps:
    return stamps(map(str, [run.folder / trace.CALLS, run.folder / trace.EVENTS, *run.pictures]))


def _url(chapter: Chapter) -> str:
    return f"{chapter.slug}/index.html"


def _stand_in(chapter: Chapter) -> Page:
    page = Page(_url(chapter), chapter.name.capitalize(), number=chapter.number, part=chapter.part)
    with suppress(BookError):
        page.title = chapter.title
    return page


def _show_progress(done: int, total: int) -> None:
    text = f"Running the steps: {done} of {total}"
    if sys.stderr.isatty():
        print(f"\r{text}", end="\n" if done == total else "", file=sys.stderr)
    elif done % 20 == 0 or done == total:
        print(text, file=sys.stderr)
