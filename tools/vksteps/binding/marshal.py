"""Turn a Python value into what cffi needs for a field or an argument."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from vksteps.binding import deferred
from vksteps.binding.library import ffi, generated

_CData, _NULL, _typeof, _addressof = ffi.CData, ffi.NULL, ffi.typeof, ffi.addressof
UNFIT = (TypeError, OverflowError, ValueError, IndexError, BufferError)  # for a bad value
_ADDRESS = _typeof("void*")


class Advice(TypeError):
    """Says more than that a value has the wrong type, so `wording.mismatch` keeps its words."""


class Member:
    """A field or a parameter: its C type, and its row of the generated tables."""

    def __init__(self, ctype: Any, name: str, role: str, length: str | None, optional: bool):
        self.ctype, self.name, self.role = ctype, name, role
        self.length, self.optional = length or "", optional
        self.item: Any = ctype.item if ctype.kind == "pointer" else None
        self.has_count = self.length.isidentifier()  # rather than a formula
        self.in_bytes = role in ("data", "filled data", "output data")
        self.structure_type = self.item and generated.STRUCTURE_TYPES.get(spec_name(self.item))
        self.is_output = role in ("output", "output data", "count")
        self.is_required = not optional and not self.is_output
        self.convert = _CONVERTERS[role]

    def needed(self, values: dict[str, Any]) -> int:
        """How long Vulkan takes this array to be, given the other members."""
        if self.has_count:
            return values[self.length]
        return eval(_compiled(self.length), {}, defaultdict(int, values))

    def measure(self, value: Any) -> int | None:
        """How long it is, if that can be known. A lone struct, handle or name is one."""
        if type(value) is list and not self.in_bytes:
            return len(value)
        if isinstance(value, _CData):
            ctype = _typeof(value)
            if ctype.kind == "pointer" and ctype is not self.item:
                return None if value else 0
            if self.in_bytes:
                return ffi.sizeof(value)
            return len(value) if ctype.kind == "array" else 1
        if self.in_bytes:
            return memoryview(value).nbytes
        if isinstance(value, (str, dict)):
            return 1
        if hasattr(value, "__len__"):
            return len(value)
        return None if isinstance(value, Iterator) else 1 if value else 0  # 0 is a null pointer

    def count(self, value: Any) -> int:
        """The count for this array, when the script gave none."""
        size = self.measure(value)
        if size is None and isinstance(value, _CData):
            raise Advice(f"a C pointer has no length, so give {self.length} too")
        if size is None:
            raise Advice("Vulkan needs this array's length: put the generator in list(…)")
        return size

    def check_length(self, value: Any, pointer: Any, needed: int) -> None:
        """Vulkan would read or write past the end."""
        size = self.measure(value) if pointer else 0
        size = self.measure(pointer) if size is None else size  # a generator's is known by now
        if size is not None and size < needed:
            if self.in_bytes:
                raise ValueError(f"the size is {needed} bytes, but the data holds {size}")
            raise ValueError(f"the count is {needed}, but the list holds {size}")


@cache
def _compiled(length: str) -> Any:
    return compile(length, "<length>", "eval")


@cache
def array_of(item: Any) -> Any:
    return _typeof("char[]" if item.kind == "void" else ffi.getctype(item, "[]"))


def spec_name(ctype: Any) -> str:
    """The specification's name for a C type: VkBuffer for `struct VkBuffer_T *`."""
    name = ctype.cname.replace("_T *", "")
    return name.removeprefix("struct ").removeprefix("union ").removeprefix("enum ")


def is_handle(ctype: Any) -> bool:
    return ctype.kind == "pointer" and ctype.item.cname.endswith("_T")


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
    return _NULL if value is None else value


def _to_pointer(value: Any, ctype: Any, keep: list[Any]) -> Any:
    """Return a pointer to `value`, and add what it points to to `keep`."""
    if value is None:
        return _NULL
    item = ctype.item
    if isinstance(value, _CData):
        keep.append(value)
        if _typeof(value).kind in ("struct", "union"):
            return _addressof(value)
        if _typeof(value) is not item:
            return value
        value = [value]  # a lone handle
    if type(value) is int and not value and item.kind not in ("primitive", "enum"):
        return _NULL
    if item.kind == "void":
        if isinstance(value, dict):
            raise Advice("a query's answer cannot go into a pNext chain; build a new struct")
        pointer = ffi.from_buffer(value)
    elif not hasattr(value, "__iter__") and item.kind in ("primitive", "enum"):
        raise ValueError(f"Vulkan wants an array here: write [{value}]")
    elif isinstance(value, (str, bytes)) and item.cname == "char":
        pointer = ffi.new(array_of(item), by_value(value))
    else:
        items = [value] if isinstance(value, (dict, str)) else list(value)
        if not items:
            return _NULL
        keep.append(items)  # a struct copied into the array still points at its own arrays
        if len(items) == 1 and isinstance(items[0], _CData) and _typeof(items[0]) is item:
            pointer = ffi.new(array_of(item), items)
        elif item.kind == "pointer":
            pointer = ffi.new(array_of(item), [_to_pointer(each, item, keep) for each in items])
        else:
            pointer = ffi.new(array_of(item), by_value(items))
    keep.append(pointer)
    return pointer


def _to_data(value: Any, ctype: Any, keep: list[Any]) -> Any:
    if isinstance(value, (_CData, int)):
        return _to_pointer(value, _ADDRESS, keep)
    keep.append(pointer := ffi.from_buffer(array_of(ctype.item), value))
    return pointer


def _to_room(value: Any, ctype: Any, keep: list[Any]) -> Any:
    """Vulkan writes here, so an array is shared with it, where elsewhere it would be copied."""
    if isinstance(value, (_CData, int, list, tuple, dict)):
        return _to_pointer(value, ctype, keep)
    if ctype.item.kind != "void" and memoryview(value).itemsize != ffi.sizeof(ctype.item):
        raise ValueError(f"each element must have {ffi.sizeof(ctype.item)} bytes")
    keep.append(pointer := ffi.from_buffer(array_of(ctype.item), value, require_writable=True))
    return pointer


def _to_address(value: Any, ctype: Any, keep: list[Any]) -> Any:
    return ffi.cast(ctype, value if isinstance(value, int) else _to_pointer(value, _ADDRESS, keep))


def _to_inline(value: Any, ctype: Any, keep: list[Any]) -> Any:
    keep.append(tuple(value) if isinstance(value, list) else value)
    return by_value(value)


def _to_object(value: Any, ctype: Any, keep: list[Any]) -> Any:
    is_object = isinstance(value, _CData) and is_handle(_typeof(value))
    return int(ffi.cast("uintptr_t", value)) if is_object else value


def _to_callback(value: Any, ctype: Any, keep: list[Any]) -> Any:
    return value if isinstance(value, _CData) else _callback(ctype, value)


@cache  # also keeps the callback alive: Vulkan calls it long after the struct is gone
def _callback(ctype: Any, function: Callable[..., Any]) -> Any:
    nothing = _NULL if ctype.result.kind == "pointer" else 0

    def called_by_vulkan(*args: Any) -> Any:
        result = None
        try:
            result = function(*args)
        except BaseException as error:  # it cannot pass through C
            deferred.raise_later(error)
        return None if ctype.result.kind == "void" else result or nothing

    return ffi.callback(ctype, called_by_vulkan)


_CONVERTERS: dict[str, Callable[[Any, Any, list[Any]], Any]] = {
    "number": lambda value, ctype, keep: value,
    "handle": lambda value, ctype, keep: value or _NULL,
    "object": _to_object,  # a handle of any type, held in an integer
    "inline": _to_inline,  # a struct or an array inside a struct
    "callback": _to_callback,
    "pointer": _to_pointer,  # to one value, to text, or to an array if it has a length
    "chain": lambda value, ctype, keep: _to_pointer(value, _ADDRESS, keep),
    "address": _to_address,  # of something that the registry does not describe
    "data": _to_data,  # bytes
    "filled": _to_room,  # the rest are written by Vulkan
    "filled data": _to_room,
    "output": _to_room,  # these three end a call's parameters, and may be left out
    "output data": _to_room,
    "count": _to_room,  # of the outputs after it, which a first call asks for
}
