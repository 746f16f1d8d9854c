"""Copy the arguments of a Vulkan call into plain Python data."""

from collections import Counter
from contextlib import suppress
from functools import cache
import hashlib
from typing import Any

from vksteps.binding.library import ffi, generated
from vksteps.binding.marshal import UNFIT, is_handle, spec_name
from vksteps.binding.printing import contents, follow
from vksteps.binding.signatures import signature

LARGEST_DATA = 65536  # all that vkCmdUpdateBuffer may take
_PLAIN = {type(None), int, float, str}  # tested in place too, since most values are

_names: dict[tuple[str, int], str] = {}
_latest_names: dict[int, str] = {}  # by address alone
_counts: Counter[str] = Counter()
shader_code: dict[str, bytes] = {}  # by the digest that stands for it


@cache
def handle_type(ctype: Any) -> str | None:
    return spec_name(ctype) if is_handle(ctype) else None


def name_handle(handle: Any, created: list[str] | None = None, fresh: bool = False) -> str | None:
    """Its stable name. A driver may hand out an address again, so a creation is `fresh`."""
    if not handle:
        return None
    kind = handle_type(ffi.typeof(handle)) or ""
    key = (kind, int(ffi.cast("uintptr_t", handle)))
    if fresh or key not in _names:
        _counts[kind] += 1
        _names[key] = _latest_names[key[1]] = f"{kind}#{_counts[kind]}"
        if created is not None:
            created.append(_names[key])
    return _names[key]


def arguments(function: str, given: dict[str, Any]) -> dict[str, Any]:
    """A call's arguments in one form, however the script spelt them: only an array is a list."""
    if function not in generated.PARAMETERS:
        return {name: plain(value) for name, value in given.items()}
    plan, copied = signature(function), {}
    values = [given.get(name) for name in plan.names]
    for at, member, count in plan.arrays:
        if count is not None and values[count] is None and values[at] is not None:
            with suppress(*UNFIT):  # the call itself will say what is wrong
                values[count] = member.measure(values[at])
    for at in plan.zero_counts:
        values[at] = 0 if values[at] is None else values[at]
    for member, value in zip(plan.members, values, strict=True):
        if value is None and member.is_output:
            continue
        copy = data(value) if member.in_bytes else plain(value)
        if member.role == "pointer" and member.length and not isinstance(copy, list):
            copy = None if copy is None else [copy]
        elif member.role == "pointer" and not member.length and isinstance(copy, list):
            copy = copy[0] if copy else None
        if copy == [] or (member.role == "handle" and not copy):
            copy = None
        copied[member.name] = copy
    return copied


def result(value: Any, fresh: bool) -> tuple[list[str], Any]:
    """The handles that a call is the first to return, and its result, unless that is memory."""
    created: list[str] = []
    value = follow(value)  # an output that the script gave
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, ffi.CData) and handle_type(ffi.typeof(item)):
            name_handle(item, created, fresh)
    return created, None if isinstance(value, ffi.buffer) else plain(value)


def plain(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, ffi.CData):
        return _from_c(value)
    if isinstance(value, ffi.buffer):
        return data(value)
    if isinstance(value, (list, tuple, range)):
        return [item if type(item) in _PLAIN else plain(item) for item in value]
    if isinstance(value, dict):
        return {name: each if type(each) in _PLAIN else plain(each) for name, each in value.items()}
    if isinstance(value, int):
        return int(value)
    return value.tolist() if hasattr(value, "tolist") else None


def data(value: Any) -> bytes | None:
    """What a `void*` argument points to."""
    try:
        view = memoryview(ffi.buffer(value) if isinstance(value, ffi.CData) else value)
    except TypeError:
        return None
    return view.tobytes() if view.nbytes <= LARGEST_DATA else None


def _from_c(value: Any) -> Any:
    ctype = ffi.typeof(value)
    if handle_type(ctype):
        return name_handle(value)
    if spec_name(ctype) in generated.FIELDS:
        fields = contents(value)
        if code := fields.get("pCode"):  # its digest is enough to tell two shaders apart
            fields["pCode"] = hashlib.sha1(code).hexdigest()
            shader_code[fields["pCode"]] = bytes(code)
        for _, member in signature(spec_name(ctype)).singles:
            if member.role == "object":  # an address, which would differ from run to run
                fields[member.name] = _latest_names.get(fields[member.name])
        return plain(fields)
    if ctype.kind in ("primitive", "enum"):
        return int(value)
    target = follow(value)
    return "address" if target is value else plain(target)
