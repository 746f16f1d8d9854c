"""The Makefile's targets. Without make, type: python tools/make.py TARGET

all     set up, run every chapter and build the site (the default)
setup   only build the environment in .conda/
site    build the site
test    lint, check types and run the tests; where those cannot run, tests/walkthrough.py
bench   run the benchmark
"""

import os
import subprocess
import sys

from vksteps.paths import ROOT
from vksteps.setup.environment import set_up
from vksteps.setup.packages import can_run_tests
from vksteps.setup.places import PYTHON
from vksteps.setup.progress import SetupError, write_utf8
from vksteps.setup.use import say_how_to_go_on

WORKERS = (os.cpu_count() or 1) + 1  # one is often waiting for a window or a lock
SUITE = [
    ["-m", "ruff", "check"],
    ["-m", "ruff", "format", "--check"],
    ["-c", "from importlinter.cli import lint_imports_command as lint; lint()"],
    ["tools/typecheck.py"],
    ["-m", "pytest", f"--numprocesses={WORKERS}", "--dist=worksteal"],
]
# What the environment's Python runs, for each target that does no more than that.
STEPS = {
    "site": [["-m", "vksteps", "site"]],
    "test": SUITE if can_run_tests() else [["tests/walkthrough.py"]],
    "bench": [["-m", "bench"]],
}


def run_and_build() -> None:
    """Both at once, since each leaves cores idle. A chapter that fails does not cost the book."""
    vksteps = [str(PYTHON), "-m", "vksteps"]
    with subprocess.Popen(
        [*vksteps, "site"], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as site:
        failed = subprocess.run([*vksteps, "run"], cwd=ROOT).returncode
        print("\n== The book", flush=True)
        for line in site.stdout or ():
            print(line.decode(errors="replace").rstrip(), flush=True)
    say_how_to_go_on()
    if failed or site.returncode:
        sys.exit(f"\n{'A chapter' if failed else 'Building the book'} failed; the reason is above.")


def make(target: str) -> None:
    set_up(target if target == "bench" or STEPS.get(target) is SUITE else "read")
    # The many runs would each compile the same modules again, and spin NumPy's idle threads.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if target != "bench":
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if target == "setup":
        say_how_to_go_on()
    elif target == "all":
        run_and_build()
    elif any(subprocess.call([str(PYTHON), *args], cwd=ROOT) for args in STEPS[target]):
        sys.exit(1)


if __name__ == "__main__":
    write_utf8()
    target = " ".join(sys.argv[1:]) or "all"
    try:
        if target in ("help", "--help", "-h"):
            print(__doc__)
        elif target in ("all", "setup", *STEPS):
            make(target)
        else:
            sys.exit(f"There is no target {target!r}. Choose all, setup, site, test or bench.")
    except SetupError as error:
        sys.exit(f"\n{error}")
    except KeyboardInterrupt:
        sys.exit(130)
