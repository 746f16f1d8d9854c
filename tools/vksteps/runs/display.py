"""Whether this machine has a screen."""

import os
import sys


def has_display() -> bool:
    """Return whether a window opened now would have a screen to go to."""
    if sys.platform in ("darwin", "win32"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
