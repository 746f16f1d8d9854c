"""The Makefile's targets. Without make, type: python tools/make.py TARGET

all     set up, run every chapter and build the site (the default)
setup   only build the environment in .conda/
site    build the site
test    lint, check types and run the tests
bench   run the benchmark
"""

import os
import shlex
import subprocess
import sys

from vksteps.setup.environment import COMMANDS, PREFIX, PROGRAMS, PYTHON, ROOT, SetupError, set_up


def python(*args: str) -> None:
    """Run the environment's Python, and stop if it fails."""
    sys.stdout.flush()
    if subprocess.run([str(PYTHON), *args], cwd=ROOT).returncode:
        sys.exit(1)


def say_how_to_go_on() -> None:
    if sys.platform == "win32":
        folders = f"{PREFIX};{PROGRAMS};".replace("'", "''")
        command = f"$env:Path = '{folders}' + $env:Path"
    else:
        command = f'export PATH={shlex.quote(str(COMMANDS))}:"$PATH"'
    print(f"\nTo use `vksteps` and its `python` in this terminal:\n  {command}")
    print("Then try `vksteps list`, or `vksteps start 01 my-vulkan` to type along.")


def run_and_build() -> None:
    """Both at once, since each leaves cores idle. A chapter that fails does not cost the book."""
    sys.stdout.flush()
    vksteps = [str(PYTHON), "-m", "vksteps"]
    with subprocess.Popen(
        [*vksteps, "site"], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as site:
        failed = subprocess.run([*vksteps, "run"], cwd=ROOT).returncode
        print("\n== The book", flush=True)
        for line in site.stdout or ():
            sys.stdout.buffer.write(line)
            sys.stdout.flush()
    say_how_to_go_on()
    if failed or site.returncode:
        sys.exit(f"\n{'A chapter' if failed else 'Building the book'} failed; the reason is above.")


def make(target: str) -> None:
    set_up(target if target in ("test", "bench") else "read")
    if target != "bench":
        # Hundreds of runs import NumPy, whose idle threads would spin on the other cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if target == "setup":
        print("The environment in .conda/ is ready.")
        say_how_to_go_on()
    elif target == "site":
        python("-m", "vksteps", "site")
    elif target == "all":
        run_and_build()
    elif target == "test":
        python("-m", "ruff", "check")
        python("-m", "ruff", "format", "--check")
        python("-c", "from importlinter.cli import lint_imports_command as lint; lint()")
        python("tools/typecheck.py")
        workers = (os.cpu_count() or 1) + 1  # one is often waiting for a window or a lock
        python("-m", "pytest", f"--numprocesses={workers}", "--dist=worksteal")
    elif target == "bench":
        python("-m", "bench")


def main() -> None:
    target = " ".join(sys.argv[1:]) or "all"
    if target in ("help", "--help", "-h"):
        print(__doc__)
        return
    if target not in ("all", "setup", "site", "test", "bench"):
        sys.exit(f"There is no target {target!r}. Choose all, setup, site, test or bench.")
    # The first two would point the environment's Python at the packages of another.
    # The last would have each of the many runs compile the same modules again.
    for name in ("PYTHONHOME", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    try:
        make(target)
    except SetupError as error:
        sys.exit(f"\n{error}")
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command again to go on.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
