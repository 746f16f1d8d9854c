"""Turn one Python value into what cffi needs for a field or an argument."""

from functools import cache
from typing import Any

from vksteps.binding.library import ffi

_CData, _NULL, _typeof, _addressof = ffi.CData, ffi.NULL, ffi.typeof, ffi.addressof
UNFIT = (TypeError, OverflowError, ValueError, IndexError)  # what cffi raises for a bad value


def by_value(value: Any) -> Any:
    """Return what cffi needs to initialise a field or an array element."""
    if isinstance(value, (_CData, int, float)):
        return value
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, dict):
        return {name: by_value(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return [by_value(item) for item in value]
    if hasattr(value, "tolist"):  # a NumPy array or scalar
        return value.tolist()
    return ffi.NULL if value is None else value


def to_pointer(value: Any, ctype: Any, keep: list[Any]) -> Any:
    """Return a pointer to `value`, and add what it points to to `keep`."""
    if value is None:
        return ffi.NULL
    if isinstance(value, _CData):
        keep.append(value)
        if _typeof(value).kind in ("struct", "union"):
            return _addressof(value)
        if _typeof(value) is not ctype.item:
            return value
        value = [value]  # a lone handle
    item = ctype.item
    if type(value) is int and not value and item.kind not in ("primitive", "enum"):
        return ffi.NULL
    if item.kind == "void":
        if isinstance(value, dict):
            raise TypeError("a query's answer cannot go into a pNext chain; build a new struct")
        pointer = ffi.from_buffer(value)
    elif not hasattr(value, "__iter__") and item.kind in ("primitive", "enum"):
        raise ValueError(f"Vulkan wants an array here: write [{value}]")
    elif isinstance(value, str | bytes) and item.cname == "char":
        pointer = ffi.new(array_of(item), by_value(value))
    else:
        items = [value] if isinstance(value, dict | str) else list(value)
        if not items:
            return ffi.NULL
        keep.append(items)  # a struct copied into the array still points at its own arrays
        if len(items) == 1 and isinstance(items[0], _CData) and _typeof(items[0]) is item:
            pointer = ffi.new(array_of(item), items)
        elif item.kind == "pointer":
            pointer = ffi.new(array_of(item), [to_pointer(each, item, keep) for each in items])
        else:
            pointer = ffi.new(array_of(item), by_value(items))
    keep.append(pointer)
    return pointer


@cache
def array_of(item: Any) -> Any:
    return ffi.typeof(ffi.getctype(item, "[]"))


def is_handle(ctype: Any) -> bool:
    return ctype.kind == "pointer" and ctype.item.cname.endswith("_T")


def check_length(value: Any, count: Any) -> None:
    """Vulkan would read past the end."""
    if isinstance(value, list | tuple) and len(value) < count:
        raise ValueError(f"the count is {count}, but the list holds {len(value)}")
