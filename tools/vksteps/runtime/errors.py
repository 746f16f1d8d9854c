"""The exceptions whose message says all, so that `explain_failures` prints no traceback."""

import errno


class Failure(Exception):
    """A fault of the machine or of an input, not of the script, in words for the user."""


class ShaderError(Failure):
    """A shader cannot be found, read or compiled."""


class PictureError(Failure):
    """A picture cannot be read, or is too large."""


class ModelError(Failure):
    """A model cannot be read or drawn."""


class WriteError(Failure):
    """A picture cannot be written. An older file of its name is as it was."""


def cannot_write(name: object, error: OSError) -> str:
    if (error.errno, error.filename) == (errno.ENOENT, None):
        return "Cannot write here: the current folder has been deleted."
    return f"Cannot write {name}: {error.strerror or error}"
