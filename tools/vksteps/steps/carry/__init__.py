"""`vksteps carry`: merge an uncommitted edit of one chapter into all that follow it.

`code` merges one program, `copies` says what follows what, and `broken` checks the result.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from vksteps.book import CONFLICT, SCRIPT, Book, BookError, Chapter, read_text
from vksteps.files import replacing
from vksteps.steps.carry import broken
from vksteps.steps.carry.code import SHADERS, Code, Renames, find_renames, lines_naming
from vksteps.steps.carry.copies import Copy, read_copies, shared_parts

Changes = dict[Path, str | None]  # None removes the file


def carry(book: Book, chapter: Chapter) -> int:
    """Merge the edit, say what changed, and return 1 if that left something to mend."""
    edit = Edit(book, chapter)
    changes = edit.changes()
    _write(changes, chapter.path_of(SCRIPT))
    for path, text in changes.items():
        verb = "CONFLICT in" if CONFLICT.search(text or "") else "Merged into"
        print("Removed" if text is None else verb, chapter.where(path))
    for copy in edit.stopped:
        slug = copy.chapter.slug if copy.chapter else "vkbase"
        onward = f", then go on with `vksteps carry {slug}`" if copy.chapter else ""
        print(copy.problem or f"Resolve the marked lines in {slug}{onward}.")
    for path, name in edit.strays():
        print(f"{chapter.where(path)}: its {name} was this chapter's, and now differs from it.")
    faults = sorted(set(edit.faults()))
    for path, line, text in faults:
        print(f"{chapter.where(path, line)}: {text}")
    if faults:
        print("The edit breaks these uses. They are yours to mend.")
    elif not changes and not edit.stopped:
        print("Nothing to do: what follows this chapter has the edit, or no longer has that code.")
    return int(bool(faults or edit.stopped))


class Edit:
    """The book in memory, with a chapter's edit carried through it."""

    def __init__(self, book: Book, chapter: Chapter) -> None:
        self.copies = read_copies(book, chapter)
        self.source = source = next(copy for copy in self.copies if copy.chapter is chapter)
        if source.committed.files() == source.current.files():
            raise BookError(f"{chapter.slug} has no uncommitted edit to its script or shaders.")
        self.had = {copy: set(copy.committed.parts) for copy in self.copies}
        self.on_disk = self._files()
        self.stopped: list[Copy] = []
        self._rename(find_renames(source.committed, source.current))
        self._spread(source, source.current)

    def _rename(self, renames: Renames) -> None:
        """A rename goes first, in the committed code too, so that it can never conflict."""
        reach = {old: self._following(self.source, old) for old in renames}
        for copy in self.copies:
            imported = {
                (each.module.rpartition(".")[2], each.item) for each in copy.current.imports
            }
            taken = {
                old: new
                for old, new in renames.items()
                if copy in reach[old]
                or any((each.path_of(SCRIPT).stem, old) in imported for each in reach[old])
            }
            copy.committed = copy.committed.renamed(taken)
            if copy is not self.source and not copy.problem:
                copy.current = copy.current.renamed(taken)

    def _following(self, source: Copy, name: str) -> set[Copy]:
        targets = (copy for copy in self.copies if name in shared_parts(copy, source, self.copies))
        return {source}.union(*(self._following(target, name) for target in targets))

    def _spread(self, source: Copy, new: Code) -> None:
        """Hand on the edit from the source's committed code to `new`."""
        old = source.committed
        if (old.parts, old.imports) == (new.parts, new.imports):
            return
        for target in self.copies:
            if not (shared := shared_parts(target, source, self.copies)):
                continue
            where = "/".join(target.path_of(SCRIPT).parts[-2:])
            # What goes on is worked out from committed code alone. So it holds none of the
            # target's own edits, and is the same in a retry, however far the first try came.
            onward = target.committed.merged(old, new, shared, where)
            if not target.problem:
                target.current = target.current.merged(old, new, shared, where, onward)
            if not target.problem and not target.current.has_conflict:
                self._spread(target, target.current if onward.has_conflict else onward)
            elif target not in self.stopped:
                self.stopped.append(target)

    def _files(self) -> dict[Path, str]:
        return {
            copy.path_of(name): text
            for copy in self.copies
            for name, text in copy.current.files().items()
        }

    def changes(self) -> Changes:
        files = self._files()
        paths = sorted(self.on_disk | files)
        return {
            path: files.get(path) for path in paths if files.get(path) != self.on_disk.get(path)
        }

    def strays(self) -> Iterator[tuple[Path, str]]:
        """Copies with uncommitted edits of their own, such as an earlier carry that was undone."""
        mine = self.source
        for name, text in mine.committed.parts.items():
            twins = (c for c in self._following(mine, name) if c.committed.parts.get(name) == text)
            for copy in sorted(twins, key=self.copies.index):
                is_changed = copy.current.parts.get(name, text) != text
                if is_changed and mine.current.parts.get(name) == text:
                    yield copy.path_of(name if name.startswith(SHADERS) else SCRIPT), name

    def faults(self) -> Iterator[broken.Fault]:
        """The broken uses in the files as written. A stopped copy's wait until it is resolved."""
        sound = [copy for copy in self.copies if not copy.problem and not copy.current.has_conflict]
        written = {path: read_text(path) for path in (copy.path_of(SCRIPT) for copy in sound)}
        texts = {c.path_of(SCRIPT): c.committed.files()[SCRIPT] for c in self.copies}
        yield from (fault for fault in broken.in_code(texts | written) if fault[0] in written)

        gone = {copy: self.had[copy] - copy.current.parts.keys() for copy in self.copies}
        left_vkbase = set().union(*(gone[copy] for copy in self.copies if not copy.chapter))
        for copy in sound:
            files = copy.current.files()
            for shader in (name for name in gone[copy] if name.startswith(SHADERS)):
                for name, line in lines_naming(shader, files):
                    yield copy.path_of(name), line, f"{shader} is gone"
            names = gone[copy] | left_vkbase - copy.current.parts.keys()
            for page in copy.chapter.folder.rglob("*.md") if copy.chapter else ():
                yield from broken.in_page(page, page.read_text(encoding="utf-8-sig"), names)


def _write(changes: Changes, edited: Path) -> None:
    """No file is replaced until all are written, and conflicts, which end a retry, come last."""
    texts = {path: text for path, text in changes.items() if text is not None}
    try:
        with ExitStack() as stack:  # it replaces them in reverse
            for path in sorted(texts, key=lambda path: not CONFLICT.search(texts[path])):
                path.parent.mkdir(parents=True, exist_ok=True)
                is_crlf = b"\r\n" in (path if path.exists() else edited).read_bytes()
                scratch = stack.enter_context(replacing(path))
                scratch.write_text(texts[path], "utf-8", newline="\r\n" if is_crlf else "\n")
        for path in changes.keys() - texts:
            path.unlink()
    except OSError as error:
        reason = f"Cannot write in {Path(error.filename or path).parent}: {error.strerror}."
        raise BookError(f"{reason} Nothing is lost; mend that, and carry again.") from None
