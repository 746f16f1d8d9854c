"""Run programs unattended, and keep what they did."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
import hashlib
import json
import os
from pathlib import Path
import shutil
import signal
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Any

from vksteps.book import SCRIPT, BookError, Program, write_files
from vksteps.paths import CACHE, ROOT
from vksteps.runs import trace
from vksteps.runs.trace import FRAMES, Call

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["FRAMES", "Call", "Probe", "Run", "run_all", "run_cached", "run_program", "run_script"]

DISTURBED_FRAMES = 6  # enough for all that the simulated user does
TIMEOUT = 300
MOST_OUTPUT = 1 << 20
MOST_CACHED = 1500
# Freed memory is overwritten, so that a dangling pointer fails every time and not by chance.
# Huge pages make that cheaper.
POISONED_HEAP = {
    "PYTHONMALLOC": "debug",
    "MALLOC_PERTURB_": "165",
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.hugetlb=1",
}
_RESULT = "run.json"


@dataclass(frozen=True)
class Run:
    folder: Path  # holds the trace, and the script's working directory as `work`
    args: tuple[str, ...]
    status: int
    output: str  # stdout and stderr together
    messages: list[str]  # what validation reported
    pictures: list[Path]  # PNG files, oldest first

    @property
    def picture(self) -> Path | None:
        return self.pictures[-1] if self.pictures else None

    @cached_property
    def pixels(self) -> NDArray[np.uint8]:
        """The last picture as RGBA, of shape (height, width, 4)."""
        if self.picture is None:
            raise BookError("The program made no picture.")
        return read_pixels(self.picture)

    @cached_property
    def calls(self) -> list[Call]:
        return trace.read_calls(self.folder)

    @cached_property
    def _events(self) -> list[Any]:
        return list(trace.read_records(self.folder / trace.EVENTS))

    def events(self, kind: str) -> list[Any]:
        """What the tracer noted besides calls, such as each "message" or "exception"."""
        return [details for first, *details in self._events if first == kind]


@dataclass(frozen=True)
class Probe:
    """Asks for the closer watch that the tutor keeps; see `vksteps.runs.trace.probes`."""

    patience: float  # seconds without a Vulkan call
    disturb: bool = False  # resize the window, and use the mouse


def read_pixels(path: Path) -> NDArray[np.uint8]:
    import numpy as np
    from PIL import Image

    with Image.open(path) as picture:
        return np.array(picture.convert("RGBA"))


def bundled_driver() -> dict[str, str]:
    """The variables that pin the CPU driver which `make` installs, unless the user chose one."""
    manifests = sorted(Path(sys.prefix).glob("share/vulkan/icd.d/lvp_icd*.json"))
    if not manifests or os.environ.get("VK_DRIVER_FILES") or os.environ.get("VK_ICD_FILENAMES"):
        return {}
    return {"VK_DRIVER_FILES": str(manifests[0])}


def opens_window(source: str, args: Sequence[str]) -> bool:
    offscreen = any(arg.startswith("--output") for arg in args)
    return not offscreen and any(sign in source for sign in ("glfw", "vkbase.window", "--frames"))


def run_program(program: Program, folder: Path, **options: Any) -> Run:
    """Write the program into `folder`, and run it there. The options are `run_script`'s."""
    write_files(folder / "work", {**program.library, **program.files})
    return run_script(folder / "work" / SCRIPT, program.args, folder, **options)


def run_script(
    script: Path,
    args: Sequence[str],
    folder: Path,
    *,
    env: Mapping[str, str | None] | None = None,
    display: bool = True,
    frames: int = FRAMES,
    prelude: Path | None = None,
    timeout: float = TIMEOUT,
    probe: Probe | None = None,
) -> Run:
    """Run a script under the tracer, with `folder / "work"` as its working directory.

    `env` changes the environment; None removes a variable. A window stays unseen and closes after
    `frames`; without `display`, it is left to the real window system. `prelude` is a Python file
    that runs first, to simulate a device.
    """
    work = folder / "work"
    work.mkdir(parents=True, exist_ok=True)
    there_before = {path: path.stat().st_mtime_ns for path in work.rglob("*.png")}
    variables = {**os.environ, "PYTHONUTF8": "1", "COLUMNS": "100", **(env or {})}
    settings = {
        "folder": str(folder),
        "prelude": prelude and str(prelude),
        "timeout": timeout,
        "hide": display,
        "frames": DISTURBED_FRAMES if probe and probe.disturb else frames,
        "probe": probe and asdict(probe),
    }
    with ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-u", *trace.command(settings), str(script), *args],
                cwd=work,
                env={name: value for name, value in variables.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
            )
        )
        stack.callback(process.kill)
        assert process.stdout
        output = process.stdout.read(MOST_OUTPUT)
        while process.stdout.read(MOST_OUTPUT):  # the tracer ends it when its time is up
            pass
        status = exit_status(process.wait())
    if status and (folder / trace.STACKS).exists():
        output += (folder / trace.STACKS).read_text(encoding="utf-8")
    written = [p for p in work.rglob("*.png") if p.stat().st_mtime_ns != there_before.get(p)]
    pictures = sorted(written, key=lambda path: path.stat().st_mtime_ns)
    pictures += folder.glob(trace.WINDOW)
    events = trace.read_records(folder / trace.EVENTS)
    messages = [event[1] for event in events if event[0] == "message"]
    return Run(folder, tuple(args), status, _without_paths(output, work), messages, pictures)


def exit_status(code: int) -> int:
    """Minus a signal's number if the system ended the process, on Windows as elsewhere."""
    if code == 0xC000013A:  # STATUS_CONTROL_C_EXIT
        return -signal.SIGINT
    return -signal.SIGSEGV if code >> 28 == 0xC else code  # Windows' errors start with 0xC


def _without_paths(output: str, work: Path) -> str:
    folders = [work.resolve(), work, *map(Path, sys.path), ROOT, Path(sys.prefix), CACHE]
    for folder in sorted(folders, key=lambda folder: -len(str(folder))):
        if folder.is_absolute() and len(folder.parts) > 2:
            output = output.replace(f"{folder}{os.sep}", "")
    return output


def run_all(
    programs: Iterable[Program],
    cache: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Run]:
    """Run each program on the bundled driver, unless the cache knows what it does.

    `progress` hears how many of the programs that do need running are done, and their number.
    """
    cache = cache or CACHE / "runs"
    return run_cached(programs, cache, bundled_driver() | POISONED_HEAP, progress=progress)


def run_cached(
    programs: Iterable[Program],
    cache: Path,
    env: Mapping[str, str],
    *,
    probe: Probe | None = None,
    progress: Callable[[int, int], None] | None = None,
    most_cached: int = MOST_CACHED,
) -> list[Run]:
    setting = _describe_setting(env) + repr(probe and probe.disturb)
    keyed = [(cache / _key(program, setting), program) for program in programs]
    runs = {folder: run for folder, _ in keyed if (run := _load(folder))}
    if missing := {folder: program for folder, program in keyed if folder not in runs}:
        from concurrent.futures import ThreadPoolExecutor

        cache.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
            stack.callback(pool.shutdown, cancel_futures=True)
            results = pool.map(lambda at: _run_and_keep(at, missing[at], env, probe), missing)
            for done, run in enumerate(results, 1):
                runs[run.folder] = run
                if progress:
                    progress(done, len(missing))
        _forget_oldest(cache, most_cached, keep=set(runs))
    return [runs[folder] for folder, _ in keyed]


def _describe_setting(env: Mapping[str, str]) -> str:
    """All that a run depends on besides its program: our own code, the driver and the layer."""
    package = Path(__file__).parents[1]
    folders = ("support", "binding", "runtime", "assets", "runs")
    code = [path for folder in folders for path in package.glob(f"{folder}/**/*.py")]
    chosen = {k: v for k, v in os.environ.items() if k.startswith(("VK_", "PYTHONOPTIMIZE"))}
    manifests = [
        (path, path.stat().st_mtime)
        for prefix in (sys.prefix, "/usr")
        for path in sorted(Path(prefix).glob("share/vulkan/*/*.json"))
    ]
    parts = [
        sys.version,
        sorted({**chosen, **env}.items()),
        manifests,
        [path.read_bytes() for path in sorted(code)],
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _key(program: Program, setting: str) -> str:
    parts = [setting, dict(program.files), dict(program.library), program.args]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def _load(folder: Path) -> Run | None:
    try:
        args, status, output, messages, pictures = json.loads((folder / _RESULT).read_bytes())
    except (OSError, ValueError):
        return None
    return Run(folder, tuple(args), status, output, messages, [folder / p for p in pictures])


def _run_and_keep(
    folder: Path, program: Program, env: Mapping[str, str], probe: Probe | None
) -> Run:
    from filelock import FileLock

    with FileLock(folder.with_suffix(".lock")):  # another process may be at the same program
        if run := _load(folder):
            return run
        shutil.rmtree(folder, ignore_errors=True)
        run = run_program(program, folder, env=env, probe=probe)
        if run.status == 0 or run.messages:  # any other failure may be the machine's, and pass
            pictures = [str(path.relative_to(folder)) for path in run.pictures]
            result = [run.args, run.status, run.output, run.messages, pictures]
            (folder / _RESULT).write_text(json.dumps(result))
        return run


def _forget_oldest(cache: Path, most: int, keep: set[Path]) -> None:
    with suppress(OSError):
        folders = [path for path in cache.iterdir() if path.is_dir() and path not in keep]
        for folder in sorted(folders, key=lambda path: path.stat().st_mtime)[:-most]:
            if time.time() - folder.stat().st_mtime > 3600:  # a newer one may be in another's use
                shutil.rmtree(folder)
                folder.with_suffix(".lock").unlink(missing_ok=True)
