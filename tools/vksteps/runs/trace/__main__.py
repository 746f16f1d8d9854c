"""Run a script as Python would, and record it. The arguments are SETTINGS SCRIPT ARGS…"""

import faulthandler
import json
import os
from pathlib import Path
import runpy
import sys
import traceback

from vksteps.runs.trace import STACKS, WINDOW


def main() -> None:
    settings = json.loads(sys.argv[1])
    sys.argv = sys.argv[2:]
    folder, script = Path(settings["folder"]), os.path.abspath(sys.argv[0])
    stacks = (folder / STACKS).open("w")
    faulthandler.enable(stacks)
    faulthandler.dump_traceback_later(settings["timeout"], file=stacks, exit=True)

    import vksteps.support  # noqa: F401  repairs the binding, which must come before wrapping it

    if settings["prelude"]:
        runpy.run_path(settings["prelude"], run_name="__prelude__")

    from vksteps.runs.trace.recorder import Recorder
    from vksteps.runs.trace.window import Window

    recorder = Recorder(folder, script)
    recorder.install()
    picture = folder / WINDOW if settings["grab"] else None
    window = Window(recorder, picture) if settings["window"] else None
    if probe := settings["probe"]:
        from vksteps.runs.trace import probes

        probes.stop_when_stuck(recorder, probe["patience"])
        probes.note_devices(recorder)
        probes.Readback(recorder)
        if window:
            probes.direct_window(recorder, window, probe["disturb"])
    sys.path.insert(0, os.path.dirname(script))
    try:
        runpy.run_path(script, run_name="__main__")
        if probe:
            probes.try_callback(recorder)
    except Exception as error:
        report = traceback.TracebackException.from_exception(error)
        ours = (os.path.dirname(__file__), "<frozen runpy>")
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        lines = [frame.lineno for frame in reversed(report.stack) if frame.filename == script]
        if isinstance(error, SyntaxError) and error.filename == script:
            lines = [error.lineno]
        recorder.event("exception", type(error).__name__, str(error), tuple(lines))
        sys.exit("".join(report.format()).rstrip())


main()
