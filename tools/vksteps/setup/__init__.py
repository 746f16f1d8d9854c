"""Build the bundled environment, on whatever Python the reader has: 3.9 or later, no packages."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("Set-up needs Python 3.9 or later. Name a newer one, as in: make PYTHON=python3.12")
