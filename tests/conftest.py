"""What all tests share: the book, and ways to run its code on the bundled driver."""

from dataclasses import replace
import gc
import os
from pathlib import Path
import re
import subprocess
import sys

from hypothesis import settings
import pytest
from vksteps.book import Program, write_files
from vksteps.book.manifest import load_book
from vksteps.runs import POISONED_HEAP, run_program
from vksteps.runs.drivers import cpu_driver
from vksteps.tutor import runner
from vksteps.tutor.check import check
from vksteps.tutor.runner import Runner

pytest_plugins = ["browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

NO_LAYER = "validation layer was not found"


def pytest_configure():
    """Everything that a test starts stays on a CPU driver, and off the user's own screen."""
    gc.set_threshold(50_000)  # the built site stays in memory, and each collection walks it
    if (driver := cpu_driver()) is None:
        raise pytest.UsageError(
            "The tests run invalid programs, which can hang a GPU, so they need a CPU driver such "
            "as lavapipe. tests/survey.py runs the chapters on any driver."
        )
    for name, value in {**driver, "DISPLAY": None, "WAYLAND_DISPLAY": None}.items():
        os.environ.pop(name, None)
        os.environ.update({name: value} if value else {})


def pytest_runtest_setup():
    # A test that calls a chapter's create_instance in this process leaves this behind.
    os.environ.pop("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", None)


@pytest.fixture(scope="session")
def book():
    return load_book()


@pytest.fixture(scope="session")
def run_cache(tmp_path_factory):
    """The `cache` for `run_all`: empty when a session starts, and shared by its workers."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "runs"


@pytest.fixture(scope="session")
def run_code(book, tmp_path_factory):
    """run_code(SCRIPT_TEXT or {path: text}, *args, **options) -> Run, on a poisoned heap.

    The options are those of `vksteps.runs.run_script`. A missing validation layer fails the
    test, unless it says `layer=False`.
    """

    def run(files, *args, env=None, layer=True, **options):
        files = {"main.py": files} if isinstance(files, str) else files
        options.setdefault("frames", 12)  # each slot and each image comes round several times
        program = Program(files, tuple(map(str, args)), book.chapters[0].library)
        folder = tmp_path_factory.mktemp("run")
        result = run_program(program, folder, env=POISONED_HEAP | (env or {}), **options)
        assert not layer or NO_LAYER not in result.output, result.output
        return result

    return run


@pytest.fixture(scope="session")
def run_chapter(book, run_code):
    """run_chapter("05", *args, edits=[(OLD, NEW), (PATH, OLD, NEW)], **options) -> Run.

    Each edit replaces text that occurs exactly once, in main.py or in a shader or vkbase module.
    """

    def run(name, *args, edits=(), **options):
        chapter = book.chapter(name)
        files = {**chapter.files, **chapter.library}
        for *path, old, new in edits:
            path = path[0] if path else "main.py"
            assert files[path].count(old) == 1, f"{old!r} must occur once in {path}"
            files[path] = files[path].replace(old, new)
        return run_code(files, *args, **options)

    return run


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my vulkan é"


@pytest.fixture
def judge(book, folder, run_cache, monkeypatch):
    """judge("03", *edits, files=the chapter's, exercise=None, **options) -> Verdict, of `folder`.

    An edit is as for `run_chapter`, but replaces every occurrence.
    """
    monkeypatch.setattr(runner, "CACHE", run_cache.parent)
    monkeypatch.setattr(runner, "MOST_AT_ONCE", 1)  # the other cores have tests of their own

    def run(name, *edits, files=None, exercise=None, **options):
        chapter = book.chapter(name)
        files = dict(chapter.files if files is None else files)
        for *path, old, new in edits:
            path = path[0] if path else "main.py"
            assert old in files[path], f"{path} has no {old!r}"
            files[path] = files[path].replace(old, new)
        write_files(folder, files)
        verdict = check(chapter, folder, exercise, **options)
        print(verdict.text)
        return replace(verdict, text=re.sub(r"\n(?=\S)", " ", verdict.text))  # unwrapped

    return run


@pytest.fixture
def only_trial(monkeypatch):
    """only_trial(N or DEVICE) spares the check all its trials but that one, or the first there."""
    run_all = Runner.run_all

    def pick(trials, which):
        return trials[which] if isinstance(which, int) else next(t for t in trials if t.on == which)

    return lambda n: monkeypatch.setattr(Runner, "run_all", lambda r, ts: run_all(r, [pick(ts, n)]))


@pytest.fixture
def vksteps(tmp_path):
    """vksteps(*args, cwd=tmp_path, env={}) runs the real command, with stderr in its stdout."""

    def run(*args, cwd=tmp_path, env=None):
        return subprocess.run(
            [sys.executable, "-m", "vksteps", *map(str, args)],
            cwd=cwd,
            env=os.environ | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    return run


def chain_of(files):
    """A manifest in which each chapter grows from the one before."""
    manifest, base = '[[part]]\ntitle = "The only part"\n', ""
    for name in sorted(files):
        if match := re.fullmatch(r"chapters/(\d\d_\w+)/main.py", name):
            manifest += f'[[part.chapter]]\nslug = "{match[1]}"\n{base}'
            manifest += f"vkbase = {str('vkbase' in files[name]).lower()}\n"
            base = f'base = "{match[1]}"\n'
    return manifest


@pytest.fixture
def write_book(tmp_path):
    """write_book({"chapters/01_a/main.py": text, …}) -> Book, in a folder of its own."""

    def write(files):
        root = Path(tmp_path, "a book")
        files = {"chapters/book.toml": chain_of(files), **files}
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")
        return load_book(root)

    return write
