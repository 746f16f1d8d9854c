"""Where the bundled environment is: in a clone, or else in the user's data folder."""

import os
from pathlib import Path
import sys

from vksteps.paths import IS_CLONE, ROOT

if IS_CLONE:
    PREFIX = ROOT / ".conda"
else:
    from platformdirs import user_data_path

    PREFIX = Path(os.environ.get("VKSTEPS_DATA") or user_data_path(), "vksteps/conda").resolve()

WINDOWS = sys.platform == "win32"
PYTHON = PREFIX / ("python.exe" if WINDOWS else "bin/python")
PROGRAMS = PREFIX / ("Scripts" if WINDOWS else "bin")
COMMANDS = PREFIX / "commands"  # for the reader's PATH, where bin/ would hide system programs
STATE = PREFIX / "bootstrap"
CHOSEN = STATE / "chosen"  # `vksteps setup` leaves this, so that later commands come here
IN_USE = Path(sys.prefix).resolve() == PREFIX.resolve()
