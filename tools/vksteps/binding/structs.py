"""Build structs in which nothing points at freed memory."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from vksteps.binding import deferred
from vksteps.binding.library import ffi, generated
from vksteps.binding.marshal import UNFIT, by_value, check_length, is_handle, to_pointer
from vksteps.binding.wording import mismatch

_CData, _NULL, _typeof = ffi.CData, ffi.NULL, ffi.typeof
_keep_alive = generated._weakkey_dict
_UNIONS = frozenset(ffi.list_types()[2])


class _Counted(int):
    """A length that a constructor worked out, since the script gave none."""


def count_items(value: Any) -> int:
    """The `len` with which constructors count an array. A lone struct, handle or name is one."""
    if type(value) is list:
        return len(value)
    if isinstance(value, Iterator):
        raise TypeError("Vulkan needs this array's length: put the generator in list(…)")
    try:
        return _Counted(1 if isinstance(value, str | dict) else len(value))
    except TypeError:
        ctype = _typeof(value) if isinstance(value, _CData) else None
        if ctype and ctype.kind == "pointer" and not is_handle(ctype):
            raise TypeError("A C pointer has no length, so give the count too") from None
        return _Counted(1)


_KINDS = {  # of the pointers that need more than `to_pointer`
    "pCode": "code",
    **dict.fromkeys(("pData", "pInitialData", "pTag", "pValues"), "data"),  # each after its size
    **dict.fromkeys(("pHostPointer", "pUserData"), "address"),
}


@cache
def _layout(struct: str) -> tuple[Any, dict[str, tuple[str, Any]]]:
    """Return a struct's pointer type, and the kind and type of each field that is no number."""
    special = {}
    for name, field in _typeof(struct).fields:
        kind = "handle" if is_handle(field.type) else field.type.kind
        if kind == "pointer" and (name == "pCode" or field.type.item.kind == "void"):
            kind = _KINDS.get(name, kind)
        if kind not in ("primitive", "enum"):
            special[name] = kind, field.type
    return _typeof(f"{struct}*"), special


def new_struct(struct: str, **given: Any) -> Any:
    """Build a struct that keeps alive everything that it was built from."""
    pointer_type, special = _layout(struct)
    keep: list[Any] = []
    values: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:
            continue
        if name in special:
            kind, ctype = special[name]
            try:
                if kind == "handle":
                    value = value or _NULL
                elif kind == "data":
                    if type(values.get(size := next(reversed(values), ""))) is _Counted:
                        data = ffi.buffer(value) if isinstance(value, _CData) else value
                        values[size] = memoryview(data).nbytes  # not its rows or elements
                    value = to_pointer(value, ctype, keep)
                elif kind == "address" and isinstance(value, int):
                    value = ffi.cast(ctype, value)
                elif kind in ("pointer", "address"):
                    if type(value) in (list, tuple) and value:  # an empty one is a null pointer
                        before = next(reversed(values), "")
                        check_length(value, values[before] if before.endswith("Count") else 0)
                    value = to_pointer(value, ctype, keep)
                elif kind == "code":
                    keep.append(value := ffi.from_buffer("uint32_t[]", value))
                    values.setdefault("codeSize", ffi.sizeof(value))
                elif kind == "function":
                    value = value if isinstance(value, _CData) else _callback(ctype, value)
                else:
                    keep.append(tuple(value) if isinstance(value, list) else value)
                    value = by_value(value)
            except UNFIT as error:
                raise mismatch(f"{struct}.{name}", ctype, value, error) from None
        values[name] = value
    if len(values) > 1 and struct in _UNIONS:
        raise TypeError(f"{struct} is a union, so give only one of {' and '.join(values)}")
    try:
        result = ffi.new(pointer_type, values)[0]
    except UNFIT:
        result = _fill(struct, ffi.new(pointer_type)[0], values, given)
    if struct == "VkPipelineShaderStageCreateInfo":
        _forever.append(keep)  # `info.stage = …` copies this struct, and we cannot see it happen
    elif keep:
        _keep_alive[result] = keep
    return result


_forever: list[Any] = []


def _fill(struct: str, result: Any, values: dict[str, Any], given: dict[str, Any]) -> Any:
    """Set the fields one by one, so that an error can name the field."""
    for name, value in values.items():
        try:
            setattr(result, name, by_value(value))
        except UNFIT as error:
            ctype = dict(_typeof(struct).fields)[name].type
            raise mismatch(f"{struct}.{name}", ctype, given[name], error) from None
    return result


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
