"""Pass Python arguments to Vulkan's C functions, and return what they write."""

from functools import cache
from typing import Any

from vksteps.binding import deferred, lifetimes
from vksteps.binding.answers import to_python
from vksteps.binding.library import ffi, generated
from vksteps.binding.marshal import UNFIT, array_of, spec_name
from vksteps.binding.results import exceptions
from vksteps.binding.signatures import Member, Signature, signature

Outputs = list[tuple[int, Member, Any, int | None]]  # its place, and its array's type and sType


@cache
def _plan(name: str) -> tuple[Signature, bool, bool, Outputs]:
    parameters = signature(name)
    outputs = [
        (at, each, array_of(each.item), generated.STRUCTURE_TYPES.get(spec_name(each.item)))
        for at, each in enumerate(parameters.members)
        if each.is_output
    ]
    returns_code = ffi.typeof(f"PFN_{name}").result is ffi.typeof("VkResult")
    return parameters, parameters.members[0].role == "handle", returns_code, outputs


def call(name: str, function: Any, given: tuple[Any, ...]) -> Any:
    """Call a C function, holding on to every temporary array until it returns."""
    if deferred.pending:
        deferred.raise_before_call()
    parameters, is_dispatched, returns_code, outputs = _plan(name)
    keep: list[Any] = []
    arguments = parameters.convert(given, keep)
    try:
        if is_dispatched and given[0] in lifetimes.unusable:
            lifetimes.check(given[0], name, parameters.members[0])
        if outputs:
            return _call_for_outputs(parameters, outputs, function, given, arguments)
        result = function(*arguments)
    except UNFIT:
        for at in range(len(given)):
            parameters.check(at, given, arguments)
        raise
    if not returns_code:
        return result
    if result:
        raise exceptions[result]
    return None


def _call_for_outputs(
    plan: Signature, outputs: Outputs, function: Any, given: tuple[Any, ...], arguments: list[Any]
) -> Any:
    """Make room for the outputs that were left out and return them, or else the last one given."""
    missing = []
    for at, member, array_type, structure_type in outputs:
        if given[at] is None or not (arguments[at] or member.optional):  # ffi.NULL declines one
            count = plan.needed(member, arguments) if member.length else 1
            arguments[at] = ffi.new(array_type, count)
            if member.role != "count":
                missing.append((at, member))
            elif code := function(*arguments):  # with null arrays, this asks for the count
                raise exceptions[code]
        elif member.role == "count" and given[-1] is None:  # the script asks for it, as C does
            break
        if structure_type and (room := arguments[at]):  # Vulkan reads it even in an output
            for struct in room if ffi.typeof(room).kind == "array" else [room]:
                struct.sType = struct.sType or structure_type
    if code := function(*arguments):
        raise exceptions[code]
    lifetimes.note_created(plan.name, arguments)
    if not missing:
        last, pointer = given[-1], arguments[-1]
        if isinstance(last, (list, tuple, dict)):  # Vulkan wrote into a copy of it
            return to_python(pointer[0] if isinstance(last, dict) else pointer)
        return to_python(last)
    if len(outputs) == 1 and not outputs[0][1].length:  # the usual case, made quick
        return to_python(arguments[-1][0])
    answers = []
    for at, member in missing:
        if not member.length:
            answers.append(to_python(arguments[at][0]))
        else:  # the second of two calls may have lowered the count
            filled = arguments[at][0 : plan.needed(member, arguments)]
            answers.append(ffi.buffer(filled)[:] if member.in_bytes else to_python(filled))
    return answers[0] if len(answers) == 1 else tuple(answers)
