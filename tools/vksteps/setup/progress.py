"""Run one part of the set-up, show how it is going, and explain if it fails.

All of it goes to stderr, since an update may come before any command's own output.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
import os
import shutil
import subprocess
import sys
import time

from vksteps.paths import ROOT

_ADVICE = """Set-up could not install {what}; the reason is above.
If the network failed, check your connection and run the same command again: it goes on from here.
Behind a proxy, set HTTPS_PROXY, and SSL_CERT_FILE and PIP_CERT if it has its own certificate.
To use mirrors, set PIP_INDEX_URL, and VKSTEPS_CHANNEL to the address of a copy of conda-forge."""


class SetupError(Exception):
    """Set-up cannot go on; the message says what to do."""


def write_utf8() -> None:
    """Have this process and its children write UTF-8, where Windows would pipe cp1252."""
    os.environ["PYTHONIOENCODING"] = "utf-8:backslashreplace"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def say(text: object) -> None:
    print(text, file=sys.stderr, flush=True)


def show(status: str) -> None:
    """Overwrite the last status. A log gets none."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"      {status}"[:width].ljust(width), end="\r", file=sys.stderr, flush=True)


@contextmanager
def part(number: int, what: str) -> Iterator[None]:
    say(f"[{number}/3] Installing {what}")
    start = time.monotonic()
    try:
        yield
    except (OSError, subprocess.CalledProcessError) as error:
        if isinstance(error, OSError):
            say(error)
        elif error.returncode < 0:
            say(f"The installer was ended by signal {-error.returncode}.")
        raise SetupError(_ADVICE.format(what=what)) from None
    except KeyboardInterrupt:
        say("\nInterrupted. Run the same command again to go on.")
        raise
    say(f"      done in {time.monotonic() - start:.0f} s")


def pip_install(pip: list[str], *args: str) -> None:
    """Run pip, showing only its latest line, or its last few if it fails."""
    # A reader's settings for their own installs must not send ours elsewhere, or forbid them.
    settings = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
    last: deque[str] = deque(maxlen=12)
    with subprocess.Popen(
        [*pip, "install", "--no-input", "--disable-pip-version-check", *args],
        cwd=ROOT,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            last.append(line)
            show(line.strip())
    show("")
    if process.returncode:
        sys.stderr.writelines(last)
        raise subprocess.CalledProcessError(process.returncode, process.args)
