"""Write the type stubs of the repaired `vulkan` package."""

from textwrap import indent

from vksteps.binding.generator.facts import MACROS, Api, Command, Member, declare_macro

_BY_HAND = """\
# mypy: ignore-errors
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, Literal, Protocol, SupportsFloat, SupportsIndex
from typing import TypeAlias, TypeVar, overload
_T = TypeVar("_T")
_OneOrMany: TypeAlias = _T | Iterable[_T]
_Null: TypeAlias = Literal[0] | None
class _Handle: ...
class _Struct: ...
class _MappedMemory:
    def __buffer__(self, flags: int, /) -> memoryview: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int | slice, /) -> bytes: ...
    def __setitem__(self, index: int | slice, data: Any, /) -> None: ...
class VkError(Exception): ...
class VkException(Exception): ...
class ProcedureNotFoundError(Exception): ...
class ExtensionNotSupportedError(Exception): ...
ffi: Any
lib: Any
exception_codes: dict[int, type[Exception]]
VK_NULL_HANDLE: Literal[0]
def vkMapMemory(
    device: VkDevice, memory: VkDeviceMemory, offset: SupportsIndex, size: SupportsIndex,
    flags: VkMemoryMapFlags,
) -> _MappedMemory: ..."""
_LOOK_UPS = {
    "vkGetInstanceProcAddr": "instance: VkInstance | _Null",
    "vkGetDeviceProcAddr": "device: VkDevice",
}


def write(api: Api) -> str:
    lines = [_BY_HAND, *(f"{declare_macro(name)} ..." for name in MACROS)]
    lines += [f"{name}: Final[{type(value).__name__}]" for name, value in api.constants.items()]
    for name in api.results:
        base = "VkError" if "ERROR" in name else "VkException"
        lines.append(f"class {name.title().replace('_', '')}({base}): ...")
    for name in api.types:
        if name.startswith("Vk"):
            lines += _type(api, name)
    for name, command in api.commands.items():
        signatures = _signatures(api, command)
        overload = "@overload\n" if len(signatures) > 1 else ""
        if not command.is_exported:
            lines.append(f"class PFN_{name}(Protocol):")
            lines += [indent(f"{overload}def __call__(self, {each}", "    ") for each in signatures]
        elif name not in (*_LOOK_UPS, "vkMapMemory"):
            lines += [f"{overload}def {name}({each}" for each in signatures]
    extensions = [name for name, command in api.commands.items() if not command.is_exported]
    cases = {f"Literal[{name!r}]": f"PFN_{name}" for name in extensions}
    for look_up, first in _LOOK_UPS.items():
        for name, result in (cases | {"str": "Callable[..., Any]"}).items():
            lines.append(f"@overload\ndef {look_up}({first}, pName: {name}) -> {result}: ...")
    return "\n".join(lines) + "\n"


def _type(api: Api, name: str) -> list[str]:
    ctype = api.types[name]
    original = ctype.cname.removesuffix("_T *").split()[-1]
    if name in api.structs:
        members = api.structs[name]
        parameters = ", ".join(f"{each.name}: {_or_none(api, each)} = ..." for each in members)
        return [
            f"class {name}(_Struct):",
            *(f"    {each.name}: {_field(api, each)}" for each in members),
            f"    def __init__(self, {parameters}) -> None: ...",
        ]
    if name in api.handles and name == original:
        return [f"class {name}(_Handle): ..."]
    if ctype.kind in ("primitive", "enum"):
        return [f"{name}: TypeAlias = int"]
    return [f"{name}: TypeAlias = {'Any' if original == '*' else original}"]


def _value(api: Api, name: str) -> str:
    """The type of one value as it comes out of Vulkan."""
    if name.startswith("Vk") and name in api.types:
        return name
    if name == "void" or (name in api.types and api.types[name].kind == "pointer"):
        return "Any"
    return "float" if name in ("float", "double") else "int"


def _field(api: Api, member: Member) -> str:
    if member.role not in ("number", "handle", "object", "inline"):
        return "Any"  # a C pointer
    if member.type == "char":
        return "str"
    return "list[" * member.depth + _value(api, member.type) + "]" * member.depth


def _given(api: Api, member: Member) -> str:
    """What a script may give for a field or a parameter."""
    value = _value(api, member.type)
    is_number = value in ("int", "float") or member.type in ("VkDeviceSize", "VkDeviceAddress")
    if is_number:  # NumPy's numbers are neither int nor float
        value = "SupportsFloat" if value == "float" else "SupportsIndex"
    match member.role, member.depth:
        case "object", _:
            return "_Handle | int"
        case "chain", _:
            return "_Struct"
        case "callback", _:
            return "Callable[..., Any]"
        case "number" | "handle", _:
            return value
        case "inline", 0:
            return f"{value} | Sequence[Any]"
        case "inline" | "pointer", _ if member.type == "char":
            return "str | bytes" if member.depth == 1 else "_OneOrMany[str | bytes]"
        case "pointer", 1 if value in api.structs or value in api.handles:
            return f"_OneOrMany[{value}]" if member.length else value
        case "inline" | "pointer", 1 if member.type != "void":
            return f"Iterable[{value}]"
    return "Any"


def _or_none(api: Api, member: Member) -> str:
    return f"{_given(api, member)} | {'_Null' if member.role == 'handle' else 'None'}"


def _signatures(api: Api, command: Command) -> list[str]:
    """The form of C, and if a parameter in the middle can be left out, one with keywords."""
    in_order, with_keywords = [], []
    for position, each in enumerate(command.parameters):
        is_nullable = each.role != "number" and (each.optional or each.length)  # with a count of 0
        text = f"{each.name}: {_or_none(api, each) if is_nullable else _given(api, each)}"
        is_last = all(later.can_be_left_out for later in command.parameters[position:])
        in_order.append(f"{text} = ..." if is_last else text)
        if each.can_be_left_out and not is_last and "*" not in with_keywords:
            with_keywords.append("*")
        with_keywords.append(f"{text} = ..." if each.can_be_left_out else text)
    forms = [in_order, with_keywords] if "*" in with_keywords else [in_order]
    return [f"{', '.join(form)}) -> {_result(api, command)}: ..." for form in forms]


def _result(api: Api, command: Command) -> str:
    results = []
    for each in command.parameters:
        if each.role == "output data":
            results.append("bytes")
        elif each.role == "output":
            value = "Any" if each.depth > 1 else _value(api, each.type)
            results.append(f"list[{value}]" if each.length else value)
    if not results:
        return "None" if command.result in ("void", "VkResult") else "int"
    return results[0] if len(results) == 1 else f"tuple[{', '.join(results)}]"
