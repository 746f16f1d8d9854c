"""`vksteps run`: run the book's code as the reader would, on their own device and screen."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
import os
from pathlib import Path
import signal
import subprocess
import sys
from tempfile import TemporaryDirectory

from vksteps.book import SCRIPT, Book, BookError, Chapter, write_files
from vksteps.runs import opens_window, with_frames
from vksteps.runs.display import DisplayError, has_display, virtual_display
from vksteps.steps import Step


def run_own(book: Book, script: Path, args: Sequence[str]) -> int:
    return _launch(book.root, script, args)


def run_chapter(chapter: Chapter, args: Sequence[str]) -> int:
    return _launch(chapter.root, chapter.path_of(SCRIPT), args)


def run_step(step: Step, args: Sequence[str]) -> int:
    own = list(step.args)
    if "--frames" in own and has_display():  # a reader who can see the window will close it
        at = own.index("--frames")
        del own[at : at + 2]
    with TemporaryDirectory(prefix="vksteps-") as folder:
        write_files(Path(folder), step.after)
        return _launch(step.chapter.root, Path(folder, SCRIPT), [*own, *args])


def run_every_chapter(book: Book, args: Sequence[str]) -> int:
    """Needs no input: each window closes by itself, and the pictures are thrown away."""
    failed = []
    for chapter in book.chapters:
        print(f"== {chapter.slug}", flush=True)
        status = _launch(chapter.root, chapter.path_of(SCRIPT), args, scratch=True)
        if status == 128 + signal.SIGINT:
            return status
        if status:
            failed.append(chapter.slug)
        print()
    if failed:
        raise BookError(f"Failed: {', '.join(failed)}. `vksteps doctor` checks this machine.")
    print(f"All {len(book.chapters)} chapters ran. To keep a picture, run its chapter alone.")
    return 0


def _launch(root: Path, script: Path, args: Sequence[str], scratch: bool = False) -> int:
    source = script.read_text(encoding="utf-8", errors="replace")
    paths = [str(root / "chapters"), *filter(None, [os.environ.get("PYTHONPATH")])]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}  # for vkbase
    with ExitStack() as stack:
        unseen = opens_window(source, args) and not has_display() and "--help" not in args
        if unseen or scratch:
            args = with_frames(source, args)
        if unseen:
            try:
                env |= stack.enter_context(virtual_display())
            except DisplayError as error:
                raise BookError(f"There is no display, and --output needs none. {error}") from None
            print("There is no display, so the window opens on a virtual one.", flush=True)
        folder = stack.enter_context(TemporaryDirectory(prefix="vksteps-")) if scratch else None
        process = subprocess.Popen([sys.executable, script, *args], cwd=folder, env=env)
        while process.returncode is None:
            with suppress(KeyboardInterrupt):  # the script hears Ctrl-C too, and is tearing down
                process.wait()
    if process.returncode < 0:
        name = signal.Signals(-process.returncode).name
        print(f"The script was ended by {name}.", file=sys.stderr)
        return 128 - process.returncode
    return process.returncode
