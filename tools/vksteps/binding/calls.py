"""Pass Python arguments to Vulkan's C functions."""

from functools import cache
import sys
from types import CodeType
from typing import Any

from vksteps.binding import deferred, lifetimes
from vksteps.binding.constants import STRUCTURE_TYPES
from vksteps.binding.library import ffi
from vksteps.binding.marshal import UNFIT, array_of, check_length, is_handle, to_pointer
from vksteps.binding.wording import mismatch

_CData, _NULL, _typeof, _addressof = ffi.CData, ffi.NULL, ffi.typeof, ffi.addressof


@cache
def _parameters(function: Any) -> tuple[list[int], list[tuple[int, Any, Any, int | None]]]:
    """Return the handles' positions, and each other pointer's position, type, target and count."""
    handles, pointers = [], []
    count: int | None = None
    for position, ctype in enumerate(_typeof(function).args):
        if ctype.kind == "pointer" and not is_handle(ctype):
            pointers.append((position, ctype, ctype.item, count))
            continue
        count = position if ctype.cname == "uint32_t" else None  # it comes just before its arrays
        if ctype.kind == "pointer":
            handles.append(position)
    return handles, pointers


def _set_structure_type(value: Any, item: Any) -> None:
    """The binding makes the output structs of `...2` queries with no sType."""
    structure_type = STRUCTURE_TYPES.get(item.cname.partition("Vk")[2].upper())
    if structure_type and value and _typeof(value).kind in ("array", "pointer"):
        for struct in value if _typeof(value).kind == "array" else [value]:
            struct.sType = struct.sType or structure_type


def call(function: Any, *given: Any) -> Any:
    """Call a C function, holding on to every temporary array until it returns."""
    if deferred.pending:
        deferred.raise_before_call()
    handles, pointers = _parameters(function)
    arguments = [*given]
    keep: list[Any] = []
    try:
        if given[0] in lifetimes.destroyed:
            lifetimes.check(given[0], sys._getframe(1).f_code.co_name)
        for position in handles:
            if not arguments[position]:
                if position == 0:
                    lifetimes.check_null(sys._getframe(1).f_code)
                arguments[position] = _NULL
        for position, ctype, item, count in pointers:
            value = arguments[position]
            if value is None:
                arguments[position] = _NULL
            elif type(value) is list and len(value) == 1 and isinstance(value[0], _CData):
                if count and given[count] > 1:  # otherwise cffi makes this array itself, and faster
                    check_length(value, given[count])
            elif isinstance(value, _CData) and _typeof(value) is item and item.kind != "pointer":
                arguments[position] = _addressof(value)
            else:
                if isinstance(value, _CData) and item.kind == "struct":
                    _set_structure_type(value, item)
                elif count:
                    check_length(value, given[count])
                arguments[position] = to_pointer(value, ctype, keep)
        return function(*arguments)
    except UNFIT:
        _blame_argument(sys._getframe(1).f_code, function, given)
        raise


def _blame_argument(wrapper: CodeType, function: Any, given: tuple[Any, ...]) -> None:
    """Convert the arguments one by one, so that an error can name the parameter."""
    counts = {position: given[count] for position, *_, count in _parameters(function)[1] if count}
    arguments = zip(wrapper.co_varnames, _typeof(function).args, given, strict=False)
    for position, (name, ctype, value) in enumerate(arguments):
        try:
            check_length(value, counts.get(position, 0))
            if is_handle(ctype):
                ffi.new(array_of(ctype), [value or _NULL])
            elif ctype.kind == "pointer":
                ffi.new(array_of(ctype), [to_pointer(value, ctype, [])])
            else:
                ffi.new(array_of(ctype), [value])
        except UNFIT as error:
            raise mismatch(f"{wrapper.co_name}: {name}", ctype, value, error) from None
