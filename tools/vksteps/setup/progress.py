"""Run one part of the set-up, show how it is going, and explain if it fails."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
import os
import shutil
import subprocess
import sys
import time

_ADVICE = """Set-up could not install {what}; the reason is above.
If the network failed, check your connection and run the same command again: it goes on from here.
Behind a proxy, set HTTPS_PROXY, and SSL_CERT_FILE and PIP_CERT if it has its own certificate.
To use mirrors, set PIP_INDEX_URL, and VKSTEPS_CHANNEL to the address of a copy of conda-forge."""


class SetupError(Exception):
    """Set-up cannot go on; the message says what to do."""


@contextmanager
def part(number: int, what: str) -> Iterator[None]:
    print(f"[{number}/3] Installing {what}", flush=True)
    start = time.monotonic()
    try:
        yield
    except (OSError, subprocess.CalledProcessError) as error:
        if isinstance(error, OSError):
            print(error, file=sys.stderr)
        elif error.returncode < 0:
            print(f"The installer was ended by signal {-error.returncode}.", file=sys.stderr)
        raise SetupError(_ADVICE.format(what=what)) from None
    print(f"      done in {time.monotonic() - start:.0f} s", flush=True)


def pip_install(pip: list[str], *args: str, cwd: os.PathLike[str]) -> None:
    """Run pip, showing only its latest line, or its last few if it fails."""
    # A reader's settings for their own installs must not send ours elsewhere, or forbid them.
    settings = {
        "PIP_USER": "0",
        "PIP_REQUIRE_VIRTUALENV": "0",
        "PIP_NO_INPUT": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    last: deque[str] = deque(maxlen=12)
    with subprocess.Popen(
        [*pip, "install", *args],
        cwd=cwd,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            last.append(line)
            show(line.strip())
    show("")
    if process.returncode:
        sys.stderr.writelines(last)
        raise subprocess.CalledProcessError(process.returncode, process.args)


def show(status: str) -> None:
    """Overwrite the last status. A log gets none."""
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"      {status}"[:width].ljust(width), end="\r", flush=True)
