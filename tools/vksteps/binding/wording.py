"""Say what is wrong with a name or a value."""

from collections.abc import Iterable
from typing import Any

from vksteps.binding.library import ffi
from vksteps.binding.marshal import Advice, is_handle, spec_name


def suggest(name: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    spellings = {choice.lower(): choice for choice in choices}
    close = get_close_matches(name.lower(), spellings, n=1)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""


def mismatch(place: str, ctype: Any, value: Any, error: Exception) -> Exception:
    """Return the error for a value that does not fit a field or a parameter."""
    is_single = is_handle(ctype) or ctype.kind in ("primitive", "enum")
    is_inside = isinstance(value, list | tuple | dict) and not is_single
    if isinstance(error, Advice) or (type(error) is TypeError and is_inside):
        return TypeError(f"{place}: {error}")
    if type(error) is not TypeError:
        return type(error)(f"{place}: {error}")
    found = spec_name(ffi.typeof(value)) if isinstance(value, ffi.CData) else type(value).__name__
    return TypeError(f"{place} takes {spec_name(ctype)}, not {found}")
