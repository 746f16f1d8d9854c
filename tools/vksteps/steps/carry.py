"""`vksteps carry`: merge an uncommitted edit of one chapter into those that build on it.

The edit travels function by function, each for as long as the chapters keep that function.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
import re
import subprocess
from tempfile import TemporaryDirectory

from vksteps.book import CONFLICT, SCRIPT, Book, BookError, Chapter, Files, write_files
from vksteps.steps.imports import Import, Imports, write_imports
from vksteps.steps.syntax import parse

Edits = dict[str, tuple[str, str]]  # by name or path: the text before and after, "" for none


@dataclass
class Script:
    imports: Imports
    parts: dict[str, str]  # each top-level definition, without the blank lines above it
    gaps: dict[str, int]  # the number of those lines

    @staticmethod
    def read(source: str, where: str) -> Script:
        script = Script(Imports(parse(source, where)), {}, {})
        for statement in script.imports.rest:
            name = statement.name
            while name in script.parts:
                name += "'"
            script.parts[name], script.gaps[name] = statement.text, statement.gap
        return script


def carry(book: Book, chapter: Chapter) -> int:
    """Merge the edit, say what changed, and return 1 if that left a conflict."""
    committed = _committed(chapter)
    if committed == chapter.files:
        raise BookError(f"{chapter.slug} has no uncommitted edit to its script or shaders.")
    where = chapter.where(chapter.path_of(SCRIPT))
    old, new = Script.read(committed[SCRIPT], where), Script.read(chapter.files[SCRIPT], where)
    edits = _edits(old.parts, new.parts)
    edits.pop("__doc__", None)  # each chapter has its own
    shaders = _edits(committed, chapter.files)
    shaders.pop(SCRIPT, None)

    settled = dict(edits)  # each edit as it last applied, which is how vkbase has the function
    writes: dict[Path, str] = {}
    stopped_at = None
    for later in book.chapters[book.chapters.index(chapter) + 1 :]:
        where = later.where(later.path_of(SCRIPT))
        script, edits = _merge_script(later.files[SCRIPT], where, edits, old, new)
        merged, shaders = _merge_shaders(later, script, shaders)
        changed = {n: t for n, t in {SCRIPT: script, **merged}.items() if t != later.files.get(n)}
        writes |= {later.path_of(name): text for name, text in changed.items()}
        if any(map(CONFLICT.search, changed.values())):
            stopped_at = later  # what has come this far reaches vkbase when the carry goes on
            settled = {name: edit for name, edit in settled.items() if name not in edits}
            break
        settled |= edits
    if not chapter.program().library:
        settled.pop("__main__", None)
        for name, source in chapter.library.items():
            merged_module, _ = _merge_script(source, f"chapters/{name}", settled, old, new)
            if merged_module != source:
                writes[book.root / "chapters" / name] = merged_module

    for path, text in writes.items():
        print(_write(path, text), chapter.where(path))
    has_conflict = any(map(CONFLICT.search, writes.values()))
    if not writes:
        print("Nothing to do: the later chapters have this edit, or no longer have that code.")
    elif stopped_at:
        print(f"Resolve the marked lines, then go on with `vksteps carry {stopped_at.slug[:2]}`.")
    elif has_conflict:
        print("Resolve the marked lines. There is nothing more to carry.")
    return int(has_conflict)


def _write(path: Path, text: str) -> str:
    """Write or remove a file, and return the words for what happened to it."""
    if not text:
        path.unlink()
        return "Removed"
    write_files(path.parent, {path.name: text})
    return "CONFLICT in" if CONFLICT.search(text) else "Merged into"


def _edits(before: Files, after: Files) -> Edits:
    pairs = {name: (before.get(name, ""), after.get(name, "")) for name in {**before, **after}}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _merge_script(
    source: str, where: str, edits: Edits, old: Script, new: Script
) -> tuple[str, Edits]:
    """The script with the edits in it, and the edits as the next script will need them."""
    target = Script.read(source, where)
    parts, onward = dict(target.parts), {}
    for name, (before, after) in edits.items():
        if name in parts:
            parts[name] = _merge(parts[name], before, after, where)
            onward[name] = _onward(edits[name], target.parts[name], parts[name])
    added = {name: after for name, (before, after) in edits.items() if not before}
    for name in {*parts, *(item.name for item in target.imports.all)}:
        added.pop(name, None)
    # A new definition goes above its first user, and may itself use other new ones.
    while name := next((name for name in added if _user(name, parts)), ""):
        items = list(parts.items())
        items.insert(list(parts).index(_user(name, parts)), (name, added.pop(name)))
        parts, onward[name] = dict(items), edits[name]
    if parts == target.parts:
        return source, onward

    gaps = new.gaps | target.gaps
    texts = ["\n" * gaps[name] + text for name, text in parts.items() if text]
    start = int("__doc__" in parts)
    if wanted := _imports_for(parts, target, old.imports, new.imports):
        texts.insert(start, "\n" * start + write_imports(wanted, new.imports, target.imports))
    return "".join(texts), onward


def _onward(edit: tuple[str, str], current: str, merged: str) -> tuple[str, str]:
    """The next chapter is most like this one, so it gets the edit in the form that it took here."""
    return edit if merged == current else (current, merged)


def _imports_for(parts: dict[str, str], target: Script, old: Imports, new: Imports) -> set[Import]:
    """The target's imports, less those that the edit made idle, plus those that it needs."""
    has = target.imports.all
    wanted = {item for item in has - old.all if item.name not in parts}
    wanted |= {item for item in has if item in new.all or _user(item.name, parts)}
    known = {item.name for item in has} | parts.keys()
    edited = {name: text for name, text in parts.items() if text != target.parts.get(name)}
    return wanted | {i for i in new.all if i.name not in known and _user(i.name, edited)}


def _user(name: str, parts: dict[str, str]) -> str:
    """The first definition that uses this name."""
    pattern = re.compile(rf"(?<![.\w]){re.escape(name)}\b")
    code = {user: re.sub(r'(?s:""".*?""")|  # .*', "", text) for user, text in parts.items()}
    return next((user for user, text in code.items() if pattern.search(text)), "")


def _merge_shaders(chapter: Chapter, script: str, edits: Edits) -> tuple[dict[str, str], Edits]:
    """An edit applies where the shader is; a new or deleted shader follows its name's use."""
    merged: dict[str, str] = {}
    onward = {}
    for path, (before, after) in edits.items():
        current = chapter.files.get(path, "")
        named = path.removeprefix("shaders/") in script + "".join(merged.values())
        if (current and (after or not named)) or (named and not before):
            merged[path] = _merge(current, before, after, chapter.where(chapter.path_of(path)))
            onward[path] = _onward(edits[path], current, merged[path])
    return merged, onward


def _merge(current: str, before: str, after: str, where: str) -> str:
    with TemporaryDirectory() as folder:
        write_files(Path(folder), {"current": current, "before": before, "after": after})
        options = ["-p", "--diff3", "-L", where, "-L", "before the edit", "-L", "the edit"]
        result = _git(Path(folder), "merge-file", *options, "current", "before", "after")
    if not 0 <= result.returncode < 128:
        raise BookError(f"git merge-file failed: {result.stderr.strip()}")
    return result.stdout


def _committed(chapter: Chapter) -> Files:
    paths = [chapter.where(chapter.path_of(name)) for name in (SCRIPT, "shaders/")]
    listing = _git(chapter.root, "ls-tree", "-rz", "--name-only", "HEAD", "--", *paths)
    files = {}
    for path in filter(None, listing.stdout.split("\0")):
        name = SCRIPT if path == paths[0] else f"shaders/{Path(path).name}"
        files[name] = _git(chapter.root, "show", f"HEAD:./{path}").stdout
    if SCRIPT not in files:
        raise BookError(f"carry compares with the last git commit, which has no {paths[0]}.")
    return files


def _git(folder: Path, *args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *args], cwd=folder, capture_output=True, encoding="utf-8-sig")
