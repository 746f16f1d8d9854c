"""Say what is wrong with a name or a value."""

from collections.abc import Iterable
import re
from typing import Any

from vksteps.binding.library import ffi


def suggest(name: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(name.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""


def mismatch(place: str, ctype: Any, value: Any, error: Exception) -> Exception:
    """Return the error for a value that does not fit a field or a parameter."""
    if type(error) is not TypeError or isinstance(value, list | tuple | dict):
        return type(error)(f"{place}: {error}")
    found = _spec_name(ffi.typeof(value)) if isinstance(value, ffi.CData) else type(value).__name__
    return TypeError(f"{place} takes {_spec_name(ctype)}, not {found}")


def _spec_name(ctype: Any) -> str:
    return re.sub(r"^(struct|union|enum) |_T \*", "", ctype.cname)
