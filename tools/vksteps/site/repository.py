"""Where the readers of a published site can get the book. Whoever publishes it knows."""

import os
import re

from vksteps.book import BookError

VARIABLE = "VKSTEPS_REPOSITORY"
_WEB_ADDRESS = re.compile(r"https://[\w.-]+(:\d+)?(/[\w.~-]+)+", re.ASCII)


def repository_address() -> str:
    """Empty if none is given. A git remote would not do: it may be a path, or hold a password."""
    address = os.environ.get(VARIABLE, "").strip().rstrip("/").removesuffix(".git")
    if address and not _WEB_ADDRESS.fullmatch(address):
        raise BookError(
            f"{VARIABLE} goes into every page, so it must be a plain address with no user or "
            "password, such as https://github.com/OWNER/NAME."
        )
    return address
