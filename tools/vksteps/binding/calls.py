"""Pass Python arguments to Vulkan's C functions, and return what they write."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from vksteps.binding import deferred, lifetimes
from vksteps.binding.answers import to_python
from vksteps.binding.library import ffi, generated
from vksteps.binding.marshal import UNFIT, Member, array_of, spec_name
from vksteps.binding.results import exceptions
from vksteps.binding.wording import mismatch

_CData, _NULL, _typeof = ffi.CData, ffi.NULL, ffi.typeof


class Signature:
    """A function's parameters, sorted once by the work that each call must do for them."""

    def __init__(self, name: str) -> None:
        ctype = _typeof(f"PFN_{name}")
        rows = zip(ctype.args, generated.PARAMETERS[name], strict=True)
        self.members = [Member(argument, *row) for argument, row in rows]
        self.name = name
        self.names = [each.name for each in self.members]
        self.returns_code = spec_name(ctype.result) == "VkResult"
        self.is_dispatched = self.members[0].role == "handle"
        self.handles: list[int] = []
        self.pointers: list[tuple[int, Member, int | None]] = []  # with the position of its count
        self.outputs: list[tuple[int, Member]] = []
        for position, member in enumerate(self.members):
            if member.role == "handle":
                self.handles.append(position)
            elif member.role != "number":
                count = self.names.index(member.length) if member.length in self.names else None
                self.pointers.append((position, member, count))
            if member.is_output:
                self.outputs.append((position, member))
        self.counts = sorted({count for *_, count in self.pointers if count})

    def with_counts(self, given: Sequence[Any]) -> list[Any]:
        """Supply each count that was left out, from the longest of its arrays."""
        arguments = [*given]
        for position, member, count in self.pointers:
            value = given[position]
            if count and given[count] is None and value is not None and value is not ...:
                try:
                    arguments[count] = max(arguments[count] or 0, member.count(value))
                except UNFIT as error:
                    raise self.mismatch(member, value, error) from None
        for count in self.counts:
            if arguments[count] is None and self.members[count].optional:
                arguments[count] = 0
        return arguments

    def mismatch(self, member: Member, value: Any, error: Exception) -> Exception:
        return mismatch(f"{self.name}: {member.name}", member.ctype, value, error)

    def needed(self, array: Member, arguments: list[Any]) -> int:
        return array.needed(dict(zip(self.names, arguments, strict=False)))


signature = cache(Signature)


def call(name: str, function: Any, *args: Any) -> Any:
    """Call a C function, holding on to every temporary array until it returns."""
    if deferred.pending:
        deferred.raise_before_call()
    plan = signature(name)
    given: Sequence[Any] = args
    for position in plan.counts:
        if given[position] is None:
            given = plan.with_counts(given)
    arguments = [*given]
    keep: list[Any] = []
    try:
        if plan.is_dispatched and (not given[0] or given[0] in lifetimes.destroyed):
            lifetimes.check(given[0], name, plan.members[0])
        for position in plan.handles:
            if not given[position]:
                arguments[position] = _NULL
        for position, member, count in plan.pointers:
            value = given[position]
            if value is None and member.item:
                arguments[position] = _NULL
                if count and given[count] and member.is_required:
                    member.check_length((), _NULL, given[count])
            elif type(value) is list and _is_one(value, member) and count and given[count] == 1:
                pass  # cffi makes this array itself, and faster
            else:
                arguments[position] = pointer = member.convert(value, member.ctype, keep)
                if member.length and value is not _NULL:
                    needed = given[count] if count else plan.needed(member, arguments)
                    member.check_length(value, pointer, needed)
        if plan.outputs:
            return _call_for_outputs(plan, function, given, arguments)
        result = function(*arguments)
    except UNFIT:
        _blame_argument(plan, given)
        raise
    if not plan.returns_code:
        return result
    if result:
        raise exceptions[result]
    return None


def _is_one(items: list[Any], member: Member) -> bool:
    is_one = len(items) == 1 and isinstance(items[0], _CData) and _typeof(items[0]) is member.item
    return is_one and member.role == "pointer"


def _call_for_outputs(
    plan: Signature, function: Any, given: Sequence[Any], arguments: list[Any]
) -> Any:
    """Make room for the outputs that were left out and return them, or else the last one given."""
    missing, asks_for_count = [], False
    for position, member in plan.outputs:
        if arguments[position]:
            _set_structure_type(arguments[position], member)
            if member.role == "count":  # the script makes the two calls itself, as C does
                break
        elif given[position] is None or not member.optional:  # ffi.NULL declines an optional one
            if member.role == "count":
                asks_for_count = True
            else:
                missing.append((position, member))
            if not member.length:
                arguments[position] = _new(member, 1)
    if asks_for_count and (code := function(*arguments)):
        raise exceptions[code]
    for position, member in missing:
        if member.length:
            arguments[position] = _new(member, plan.needed(member, arguments))
    if code := function(*arguments):
        raise exceptions[code]
    if not missing:
        last, pointer = given[-1], arguments[-1]
        if isinstance(last, (list, tuple, dict)):  # Vulkan wrote into a copy of it
            return to_python(pointer[0] if isinstance(last, dict) else pointer)
        return to_python(last)
    answers = [_answer(plan, member, arguments[at], arguments) for at, member in missing]
    return answers[0] if len(answers) == 1 else tuple(answers)


def _new(member: Member, count: int) -> Any:
    array = ffi.new(array_of(member.item), count)
    _set_structure_type(array, member)
    return array


def _set_structure_type(pointer: Any, member: Member) -> None:
    """Vulkan reads the sType even of a struct that it fills in."""
    if member.structure_type:
        for struct in pointer if _typeof(pointer).kind == "array" else [pointer]:
            struct.sType = struct.sType or member.structure_type


def _answer(plan: Signature, member: Member, array: Any, arguments: list[Any]) -> Any:
    if not member.length:
        return to_python(array[0])
    count = plan.needed(member, arguments)  # the second of two calls may have lowered it
    return ffi.buffer(array)[:count] if member.in_bytes else to_python(array[0:count])


def _blame_argument(plan: Signature, given: Sequence[Any]) -> None:
    """Convert the arguments one by one, so that an error can name the parameter."""
    arguments: list[Any] = []
    keep: list[Any] = []
    for position, (member, value) in enumerate(zip(plan.members, given, strict=True)):
        if value is ... or (value is None and position in plan.counts):
            if arrays := [each.name for each in plan.members if each.length == member.name]:
                raise TypeError(f"{plan.name}: give {member.name} or {arrays[0]}") from None
            raise TypeError(f"{plan.name}: {member.name} is missing") from None
        try:
            is_null = member.item and (value is None or value is _NULL)
            arguments.append(_NULL if is_null else member.convert(value, member.ctype, keep))
            ffi.new(array_of(member.ctype), arguments[-1:])
            if member.length and (member.is_required or not is_null):
                member.check_length(value, arguments[-1], plan.needed(member, arguments))
        except UNFIT as error:
            raise plan.mismatch(member, value, error) from None
