"""Run the learner's script and the book's programs under the same conditions."""

from dataclasses import dataclass, field, replace
from pathlib import Path
import sys
from tempfile import mkdtemp

from vksteps.book import Chapter, Program, write_files
from vksteps.paths import CACHE
from vksteps.runs import POISONED_HEAP, Probe, Run, run_cached, run_script
from vksteps.tutor.folders import copy_folder

MOST_CACHED = 60
BOOK_PATIENCE = 120  # seconds: a short --patience is not meant for the book's scripts
PATIENCES_A_RUN = 15  # the end of a run that keeps making calls
_VALIDATING = {"PYTHONOPTIMIZE": ""}  # the scripts enable the layer only `if __debug__`


@dataclass(frozen=True)
class Trial:
    """One way to run a program."""

    args: tuple[str, ...]
    disturb: bool = False


@dataclass
class Runner:
    chapter: Chapter
    script: Path
    scratch: Path
    device: str | None
    patience: float
    runs: dict[Trial, Run] = field(default_factory=dict)  # the learner's, so far

    def run_theirs(self, trial: Trial) -> Run:
        if trial not in self.runs:
            run = self._run_copy(self._on_device(trial.args, self.device), trial.disturb)
            if self.device and run.status and not run.calls:  # it may not take --device yet
                run = self._run_copy(trial.args, trial.disturb)
            self.runs[trial] = run
        return self.runs[trial]

    def _run_copy(self, args: tuple[str, ...], disturb: bool) -> Run:
        folder = Path(mkdtemp(dir=self.scratch))
        copy_folder(self.script.parent, folder / "work")
        if not (folder / "work" / "vkbase").exists():  # then `vksteps run` lends it the book's too
            write_files(folder / "work", self.chapter.program().library)
        script, probe = folder / "work" / self.script.name, Probe(self.patience, disturb)
        timeout = PATIENCES_A_RUN * self.patience
        return run_script(script, args, folder, env=_VALIDATING, probe=probe, timeout=timeout)

    def _on_device(self, args: tuple[str, ...], device: str | None) -> tuple[str, ...]:
        is_possible = "--device" in self.chapter.options
        return (*args, "--device", device) if device and is_possible else args

    def run_books(
        self, programs: list[Program], disturb: bool, like: Run, sample: int = 0
    ) -> list[Run]:
        """Run on the device that `like` chose. Each `sample` is a run of its own."""
        device = _chosen_device(like) or self.device
        programs = [replace(each, args=self._on_device(each.args, device)) for each in programs]
        # The variable only sets the cache's key. Poison shows which bytes were never written.
        env = {"VKSTEPS_SAMPLE": str(sample)} | _VALIDATING | (POISONED_HEAP if sample % 2 else {})
        probe = Probe(max(self.patience, BOOK_PATIENCE), disturb)
        return run_cached(
            programs, CACHE / "tutor", env, probe=probe, progress=_show, most_cached=MOST_CACHED
        )


def _show(done: int, total: int) -> None:
    if sys.stderr.isatty() and total > 1:
        text = f"Running the book's steps on your device, once: {done} of {total}"
        print(text if done < total else " " * len(text), end="\r", file=sys.stderr, flush=True)


def _chosen_device(run: Run) -> str | None:
    """Its index: the tracer numbers physical devices from 1, in Vulkan's order."""
    for call in run.calls:
        if call.name == "vkCreateDevice" and isinstance(call.args["physicalDevice"], str):
            return str(int(call.args["physicalDevice"].partition("#")[2]) - 1)
    return None
