"""Build structs in which nothing points at freed memory."""

from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from vksteps.binding.library import ffi, generated
from vksteps.binding.marshal import UNFIT, Member, by_value
from vksteps.binding.wording import mismatch

_keep_alive: WeakKeyDictionary[Any, list[Any]] = WeakKeyDictionary()
_forever: list[Any] = []


@cache
def layout(struct: str) -> tuple[Any, list[str], list[Member]]:
    """Return a struct's pointer type, its fields' names, and the fields that are no numbers."""
    fields = dict(ffi.typeof(struct).fields)
    members = [Member(fields[row[0]].type, *row) for row in generated.FIELDS[struct]]
    return ffi.typeof(f"{struct}*"), list(fields), members


def build(struct: str, *given: Any) -> Any:
    """Build a struct that keeps alive everything that it was built from."""
    pointer_type, names, members = layout(struct)
    values = {name: given[index] for index, name in enumerate(names) if given[index] is not None}
    keep: list[Any] = []
    for member in members:
        if member.name in values:
            value = values[member.name]
            try:
                if member.has_count and member.length not in values:
                    if count := member.count(value):  # or leave it to another array that shares it
                        values[member.length] = count
                    values[member.name] = member.convert(value, member.ctype, keep)
                else:
                    values[member.name] = pointer = member.convert(value, member.ctype, keep)
                    if member.length and pointer:  # an empty list is null, whatever the count
                        _check_count(member, value, values)
            except UNFIT as error:
                raise mismatch(f"{struct}.{member.name}", member.ctype, value, error) from None
    if len(values) > 1 and pointer_type.item.kind == "union":
        raise TypeError(f"{struct} is a union, so give only one of {' and '.join(values)}")
    try:
        result = ffi.new(pointer_type, values)[0]
    except UNFIT:
        result = _fill(struct, values, dict(zip(names, given, strict=True)))
    if struct == "VkPipelineShaderStageCreateInfo":
        _forever.append(keep)  # `info.stage = …` copies this struct, and we cannot see it happen
    elif keep:
        _keep_alive[result] = keep
    return result


def _check_count(array: Member, value: Any, values: dict[str, Any]) -> None:
    needed = array.needed(values)
    if hasattr(needed, "__index__"):  # otherwise the fault is the count's, and `_fill` says so
        array.check_length(value, values[array.name], needed)


def _fill(struct: str, values: dict[str, Any], given: dict[str, Any]) -> Any:
    """Set the fields one by one, so that an error can name the field."""
    result = ffi.new(f"{struct}*")[0]
    for name, value in values.items():
        try:
            setattr(result, name, by_value(value))
        except UNFIT as error:
            ctype = dict(ffi.typeof(struct).fields)[name].type
            raise mismatch(f"{struct}.{name}", ctype, given[name], error) from None
    return result
