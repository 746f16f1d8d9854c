"""Copy the arguments of a Vulkan call into plain Python data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache
import hashlib
from typing import Any

import vulkan as vk

ffi = vk.ffi
LARGEST_DATA = 65536  # all that vkCmdUpdateBuffer may take

# A pointer with a plural name is an array, whose length is the last count before it. Except:
_ARRAYS = {"pImageInfo", "pBufferInfo", "pTexelBufferView", "pWaitDstStageMask"}
_SINGLE = {"pEnabledFeatures"}

Reader = Callable[[Any], Any]

_names: dict[tuple[str, int], str] = {}
_counts: Counter[str] = Counter()


@cache
def handle_type(ctype: Any) -> str | None:
    if ctype.kind == "pointer" and ctype.item.cname.endswith("_T"):
        return ctype.item.cname.removeprefix("struct ").removesuffix("_T")
    return None


def name_handle(handle: Any, created: list[str] | None = None, fresh: bool = False) -> str | None:
    """Its stable name. A driver may hand out an address again, so a creation is `fresh`."""
    if not handle:
        return None
    kind = handle_type(ffi.typeof(handle)) or ""
    key = (kind, int(ffi.cast("uintptr_t", handle)))
    if fresh or key not in _names:
        _counts[kind] += 1
        _names[key] = f"{kind}#{_counts[kind]}"
        if created is not None:
            created.append(_names[key])
    return _names[key]


def argument(name: str, value: Any) -> Any:
    if name in ("pValues", "pData"):
        return data(value)
    if name.endswith("Info") and isinstance(value, list | tuple) and len(value) == 1:
        return plain(value[0])  # the binding takes a struct, or a list of it
    return plain(value)


def plain(value: Any) -> Any:
    if value is None or type(value) in (int, float, str):
        return value
    if isinstance(value, ffi.CData):
        return _reader(ffi.typeof(value))(value)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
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


@cache
def _reader(ctype: Any) -> Reader:
    if handle_type(ctype):
        return name_handle
    if ctype.kind in ("struct", "union"):
        fields = _field_readers(ctype)
        return lambda struct: {name: read(struct) for name, read in fields}
    if ctype.kind in ("pointer", "array") and ctype.item.cname == "char":
        return lambda text: ffi.string(text).decode(errors="replace") if text else None
    if ctype.kind == "array":
        return lambda array: [plain(item) for item in array]
    if ctype.kind == "pointer" and ctype.item.kind != "void":
        return lambda pointer: plain(pointer[0]) if pointer else None
    if ctype.kind in ("pointer", "function"):
        return lambda pointer: "address" if pointer else None
    return int


def array_lengths(ctype: Any) -> dict[str, str]:
    """For each field of a struct that points to an array, the field that holds its length."""
    lengths, count = {}, None
    for name, field in ctype.fields:
        if name.endswith("Count") and field.type.kind == "primitive":
            count = name
        elif count and field.type.kind == "pointer" and name.startswith("p"):
            plural = name.endswith("s") and name not in _SINGLE
            if (plural or name in _ARRAYS) and not handle_type(field.type):
                lengths[name] = count
    return lengths


def _field_readers(ctype: Any) -> list[tuple[str, Reader]]:
    lengths = array_lengths(ctype)
    return [(name, _field_reader(name, f.type, lengths.get(name))) for name, f in ctype.fields]


def _field_reader(name: str, ctype: Any, length: str | None) -> Reader:
    if ctype.kind in ("primitive", "enum"):
        return lambda struct: getattr(struct, name)
    if name == "pNext":
        return lambda struct: _chained(struct.pNext) if struct.pNext else None
    if name == "pCode":
        return _code_digest
    if name == "pData" and ctype.item.kind == "void":
        return lambda s: data(ffi.buffer(s.pData, getattr(s, "dataSize", 0))) if s.pData else None
    if length:
        return lambda s: _items(getattr(s, name), getattr(s, length))
    return lambda struct: plain(getattr(struct, name))


def _code_digest(info: Any) -> str | None:
    return hashlib.sha1(ffi.buffer(info.pCode, info.codeSize)).hexdigest() if info.pCode else None


def _items(pointer: Any, count: int) -> list[Any]:
    return [plain(pointer[index]) for index in range(count)] if pointer else []


def _chained(pointer: Any) -> Any:
    structure_type = ffi.cast("int32_t*", pointer)[0]
    struct = _structs_by_type().get(structure_type)
    return plain(ffi.cast(f"{struct}*", pointer)) if struct else {"sType": structure_type}


@cache
def _structs_by_type() -> dict[int, str]:
    prefix = "VK_STRUCTURE_TYPE_"
    types = {
        name.removeprefix(prefix).replace("_", ""): value
        for name, value in vars(vk).items()
        if name.startswith(prefix)
    }
    structs = (name for name in ffi.list_types()[0] if name[2:].upper() in types)
    return {types[name[2:].upper()]: name for name in structs}
