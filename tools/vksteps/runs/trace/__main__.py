"""Run a script as Python would, and record it. The arguments are SETTINGS SCRIPT ARGS…"""

import atexit
import faulthandler
from functools import partial
import json
import os
from pathlib import Path
import runpy
import sys
import traceback
from typing import Any

import vksteps.support  # noqa: F401  repairs the binding, which must come before wrapping it

# isort: split
from vksteps.runs.trace import FRAMES, STACKS, WINDOW, probes
from vksteps.runs.trace.recorder import Recorder
from vksteps.runs.trace.snapshots import Snapshots
from vksteps.runs.trace.window import Window


def note_crashes(folder: Path, timeout: float) -> None:
    stacks = (folder / STACKS).open("w")
    faulthandler.enable(stacks)
    faulthandler.dump_traceback_later(timeout, file=stacks, exit=True)
    atexit.register(stacks.truncate, 0)  # Windows reports exceptions that get handled, too
    if sys.platform == "win32":
        import msvcrt

        msvcrt.SetErrorMode(msvcrt.SEM_NOGPFAULTERRORBOX | msvcrt.SEM_FAILCRITICALERRORS)


def simulate(device: str | None) -> None:
    if device:
        from vksteps.runs.simulated import devices, loader

        loader.install([loader.Simulator(devices.DEVICES[device])])


def record(settings: dict[str, Any], script: str, window: Window) -> Recorder:
    folder, prelude, probe = Path(settings["folder"]), settings["prelude"], settings["probe"]
    device = settings["device"]
    note_crashes(folder, settings["timeout"])
    recorder = Recorder(folder, script)
    atexit.register(lambda: recorder.event("modules", *sys.modules))  # what the run depends on
    window.on_open = partial(recorder.event, "window")
    window.on_import.append(recorder.trace_surfaces)
    Snapshots(recorder, window, folder / WINDOW, simulated=bool(prelude or device))
    if probe:
        probes.stop_when_stuck(recorder, probe["patience"])
        probes.watch_acquiring(recorder, window, probe["disturb"])
        probes.Readback(recorder)
        if probe["disturb"]:
            window.on_import.append(partial(probes.User, window))
    simulate(device)
    if prelude:
        runpy.run_path(prelude, run_name="__prelude__")
    recorder.install()  # last, so that it sees the script's calls as they are and none of ours
    return recorder


def main() -> None:
    settings = json.loads(sys.argv[1])
    sys.argv = sys.argv[2:]
    script = os.path.abspath(sys.argv[0])
    window = Window(settings.get("frames", FRAMES))
    window.on_open = partial(print, settings.get("notice"), flush=True)
    if settings.get("hide", True):
        window.watch()
    recorder = record(settings, script, window) if "folder" in settings else None
    if not recorder:
        simulate(settings["device"])
    sys.path.insert(0, os.path.dirname(script))
    try:
        runpy.run_path(script, run_name="__main__")
        if recorder and settings["probe"]:
            probes.try_callback(recorder)
    except Exception as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (os.path.dirname(__file__), "<frozen runpy>")
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        lines = [frame.lineno for frame in reversed(report.stack) if frame.filename == script]
        if isinstance(error, SyntaxError) and error.filename == script:
            lines = [error.lineno]
        if recorder:
            recorder.event("exception", type(error).__name__, str(error), tuple(lines))
        sys.exit("".join(report.format()).rstrip())


main()
