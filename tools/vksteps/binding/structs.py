"""Build structs in which nothing points at freed memory."""

from collections.abc import Sequence
from functools import cache
from typing import Any
from weakref import ref

from vksteps.binding.library import ffi
from vksteps.binding.marshal import UNFIT, by_value
from vksteps.binding.signatures import Signature, signature

_keep_alive: dict[Any, list[Any]] = {}  # by weak reference; a WeakKeyDictionary is slower
_forever: list[Any] = []


@cache
def _plan(struct: str) -> tuple[Signature, Any, bool]:
    return signature(struct), ffi.typeof(f"{struct}*"), ffi.typeof(struct).kind == "union"


def build(struct: str, given: tuple[Any, ...]) -> Any:
    """Build a struct that keeps alive everything that it was built from."""
    fields, pointer_type, is_union = _plan(struct)
    keep: list[Any] = []
    values = fields.convert(given, keep)
    start: Any = values
    if is_union:
        start = {fields.names[at]: values[at] for at, each in enumerate(given) if each is not None}
        if len(start) > 1:
            raise TypeError(f"{struct} is a union, so give only one of {' and '.join(start)}")
    try:
        result = ffi.new(pointer_type, start)[0]
    except UNFIT:
        result = _fill(ffi.new(pointer_type)[0], fields, given, values)
    if struct == "VkPipelineShaderStageCreateInfo":
        _forever.append(keep)  # `info.stage = …` copies this struct, and we cannot see it happen
    elif keep:
        _keep_alive[ref(result, _keep_alive.pop)] = keep
    return result


def _fill(struct: Any, fields: Signature, given: tuple[Any, ...], values: Sequence[Any]) -> Any:
    """Set the fields one by one, so that an error can name the field."""
    for at, name in enumerate(fields.names):
        try:
            if given[at] is not None or at in fields.counts:
                setattr(struct, name, by_value(values[at]))
        except UNFIT as error:
            raise fields.mismatch(at, given[at], error) from None
    return struct
