"""The learner's folder: make one, and copy one so that a check never touches it."""

from __future__ import annotations

from collections.abc import Iterator
import os
from pathlib import Path
import shlex
import shutil
import subprocess

from vksteps.book import SCRIPT, BookError, Chapter, write_files
from vksteps.book.exercises import find_exercise
from vksteps.tutor.links import page_link

MOST_FILES = 2000
MOST_BYTES = 500 << 20
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


def start(chapter: Chapter, folder: Path, exercise_name: str | None) -> str:
    """Fill a new or empty folder, and return what to do next."""
    exercise = find_exercise(chapter, exercise_name) if exercise_name else None
    files = {
        SCRIPT: "",
        **chapter.program().library,
        **(chapter.files if exercise else chapter.start),
    }
    option = ["--exercise", exercise.name] if exercise else []
    check = _command("vksteps", "check", chapter.slug[:2], str(folder), *option)
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise BookError(
            f"{folder} is not a new or empty folder, and nothing in it was changed. "
            f"Name another, or go on in this one with: {check}"
        )
    write_files(folder, files)
    (folder / "shaders").mkdir(exist_ok=True)
    what = f"the finished chapter {chapter.slug}" if exercise else f"the start of {chapter.slug}"
    anchor = f"exercise-{exercise.name}" if exercise else "step-1"
    return (
        f"{folder} now holds {what}.\n"
        f"Read:  {page_link(chapter, anchor)}\n"
        f"Run:   {_command('vksteps', 'run', os.path.join(folder, SCRIPT))}\n"
        f"Check: {check}"
    )


def _command(*words: str) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def find_script(given: Path) -> Path:
    script = given if given.is_file() else given / SCRIPT
    if script.is_file():
        return script
    if not given.is_dir():
        raise BookError(f"There is no folder {given}. `vksteps start` makes one.")
    scripts = sorted(given.glob("*.py"))
    if len(scripts) != 1:
        raise BookError(
            f"{given} has no {SCRIPT}. Name the script itself if it is called otherwise."
        )
    return scripts[0]


def copy_folder(source: Path, target: Path) -> None:
    """Copy what a script may read, as writable files with no links back to the original."""
    files, size = [], 0
    for path in _files(source):
        files.append(path)
        size += path.stat().st_size
        if len(files) > MOST_FILES or size > MOST_BYTES:
            raise BookError(
                f"{source} holds more than {MOST_FILES:,} files or {MOST_BYTES >> 20} MiB. "
                "A check runs in a copy of it, so give the script a folder of its own."
            )
    for path in files:
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            is_environment = any((path / sign).exists() for sign in _ENVIRONMENTS)
            leads_back = folder.resolve().is_relative_to(path.resolve())
            if not is_environment and not leads_back:
                yield from _files(path)
