"""Run programs unattended, and keep what they did."""

from vksteps.runs.cache import run_all, run_cached
from vksteps.runs.script import POISONED_HEAP, Probe, Run, read_pixels, run_program, run_script
from vksteps.runs.trace import FRAMES, Call

__all__ = [
    "FRAMES",
    "POISONED_HEAP",
    "Call",
    "Probe",
    "Run",
    "read_pixels",
    "run_all",
    "run_cached",
    "run_program",
    "run_script",
]
