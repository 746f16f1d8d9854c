"""The Makefile's targets. Without make, type: python tools/make.py TARGET

all     set up, run every chapter and build the site (the default)
setup   only build the environment in .conda/
site    build the site
test    lint, check types and run the tests; where those cannot run, tests/walkthrough.py
bench   run the benchmark
"""

from concurrent.futures import ThreadPoolExecutor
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
LINTS = [
    ["-m", "ruff", "check"],
    ["-m", "ruff", "format", "--check"],
    ["-c", "from importlinter.cli import lint_imports_command as lint; lint()"],
    ["tools/typecheck.py"],
]
SUITE = ["-m", "pytest", f"--numprocesses={WORKERS}", "--dist=worksteal"]
# What the environment's Python runs, for each target that does no more than that.
STEPS = {
    "site": ["-m", "vksteps", "site"],
    "test": SUITE if can_run_tests() else ["tests/walkthrough.py"],
    "bench": ["-m", "bench"],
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


def lint_and_test() -> None:
    """Both at once, since the lints use a single core."""

    def lint(args: list[str]) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([str(PYTHON), *args], cwd=ROOT, capture_output=True)

    with ThreadPoolExecutor(1) as pool:
        lints = pool.map(lint, LINTS)
        failed = subprocess.call([str(PYTHON), *SUITE], cwd=ROOT)
        for each in lints:
            print((each.stdout + each.stderr).decode(errors="replace").rstrip())
            failed = failed or each.returncode
    if failed:
        sys.exit("\nA test or a lint failed; the reason is above.")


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
    elif STEPS[target] is SUITE:
        lint_and_test()
    elif subprocess.call([str(PYTHON), *STEPS[target]], cwd=ROOT):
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
