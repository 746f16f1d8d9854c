"""Read what the registry says about each function, struct and constant of the `vulkan` package."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
import re
import runpy
from typing import Any
from xml.etree import ElementTree

from vksteps.binding.generator import find_package
from vulkan_object import get_vulkan_object

# The loader exports these extensions' functions beside the core ones, so C calls them directly too.
_WINDOW_EXTENSIONS = {"VK_KHR_surface", "VK_KHR_swapchain"}
_HEADER_VERSION = 275
_PADDING = 0x7FFFFFFF  # the last value of each C enum, which makes it 32 bits wide
MACROS = {  # the parameters are the names in the formula
    "VK_MAKE_API_VERSION": "variant << 29 | major << 22 | minor << 12 | patch",
    "VK_API_VERSION_VARIANT": "version >> 29",
    "VK_API_VERSION_MAJOR": "version >> 22 & 0x7F",
    "VK_API_VERSION_MINOR": "version >> 12 & 0x3FF",
    "VK_API_VERSION_PATCH": "version & 0xFFF",
    "VK_MAKE_VERSION": "major << 22 | minor << 12 | patch",
    "VK_VERSION_MAJOR": "version >> 22",
    "VK_VERSION_MINOR": "version >> 12 & 0x3FF",
    "VK_VERSION_PATCH": "version & 0xFFF",
}


@dataclass
class Member:
    """A field or a parameter. `marshal.py` says what each role accepts."""

    name: str
    role: str
    length: str  # of an array: a Python expression in the other members' names
    optional: bool
    type: str  # without const, pointers or array sizes
    depth: int  # of pointers or arrays
    can_be_left_out: bool = False  # of a call


@dataclass
class Command:
    parameters: list[Member]
    result: str
    is_exported: bool  # by the loader; the others must be looked up


@dataclass
class Api:
    commands: dict[str, Command]
    structs: dict[str, list[Member]]
    structure_types: dict[str, str]
    constants: dict[str, int | float | str]
    results: list[str]
    types: dict[str, Any]  # the C type of each name
    handles: set[str]
    spellings: dict[str, str]  # the package's name for a type that the registry has since renamed


def read() -> Api:
    declarations = Path(str(find_package().origin)).with_name("_vulkancache.py")
    ffi = runpy.run_path(str(declarations))["ffi"]
    types = {name: ffi.typeof(name) for name in ffi.list_types()[0]}
    registry = get_vulkan_object()
    handles = {name for each in registry.handles.values() for name in (each.name, *each.aliases)}
    codes = types["VkResult"].relements
    results = [name for name, code in codes.items() if code not in (0, _PADDING)]
    renamed = [each for each in registry.structs.values() if each.name not in types]
    spellings = {each.name: name for each in renamed for name in each.aliases if name in types}
    api = Api({}, {}, {}, _constants(registry, types), results, types, handles, spellings)
    originals = {*ffi.list_types()[1], *ffi.list_types()[2]}  # structs and unions, but no aliases
    for struct in registry.structs.values():
        for name in originals.intersection([struct.name, *struct.aliases]):
            fields = zip(struct.members, types[name].fields, strict=True)
            api.structs[name] = [_member(api, each, field.type) for each, (_, field) in fields]
            if struct.sType:
                api.structure_types[name] = struct.sType
    for name, command in registry.commands.items():
        if f"PFN_{name}" in types:
            api.commands[name] = _command(api, command, types[f"PFN_{name}"])
    return api


def declare_macro(name: str) -> str:
    parameters = [f"{word}: int" for word in MACROS[name].split() if word.isalpha()]
    return f"def {name}({', '.join(parameters)}) -> int:"


def _constants(registry: Any, types: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for ctype in types.values():
        if ctype.kind == "enum":
            values |= ctype.relements
    members = [each for enum in registry.enums.values() for each in enum.fields]
    members += [each for bitmask in registry.bitmasks.values() for each in bitmask.flags]
    values |= {name: each.value for each in members for name in (each.name, *each.aliases)}
    values |= {name: constant.value for name, constant in registry.constants.items()}
    for name, extension in registry.extensions.items():
        values |= {extension.nameString: name, extension.specVersion: extension.specVersionValue}
    # `vulkan_object` leaves out the older spellings of constants, such as VK_SHADER_UNUSED_NV.
    xml = ElementTree.fromstring(files("vulkan_object").joinpath("vk.xml").read_bytes())
    for each in xml.iter("enum"):
        if each.get("alias") in values:
            values.setdefault(each.attrib["name"], values[each.attrib["alias"]])
    values |= {f"VK_API_VERSION_1_{minor}": 1 << 22 | minor << 12 for minor in range(5)}
    values["UINT64_MAX"] = 2**64 - 1
    values["VK_HEADER_VERSION"] = _HEADER_VERSION
    values["VK_HEADER_VERSION_COMPLETE"] = values["VK_API_VERSION_1_3"] | _HEADER_VERSION
    return values


def _member(api: Api, member: Any, ctype: Any) -> Member:
    length = _as_python(member.length or "", api)
    depth = member.fullType.count("*") + len(member.fixedSizeArray)
    if member.objectType:
        role = "object"
    elif ctype.kind in ("primitive", "enum"):
        role = "number"
    elif ctype.kind in ("struct", "union", "array"):
        role, length = "inline", ""
    elif ctype.kind == "function":
        role = "callback"
    elif not depth:
        role = "handle" if member.type in api.handles else "address"  # such as Windows' HWND
    elif member.name == "pNext":
        role = "chain"
    elif size := re.fullmatch(r"(\w+) / 4", member.length or ""):  # SPIR-V: words, sized in bytes
        role, length = "data", size[1]
    elif depth == 1 and member.type == "void" and length:
        role = "data" if member.const else "filled data"
        if length == "valueCount":  # of a layer's setting: the one `void*` not measured in bytes
            role = "pointer"
    elif depth == 1 and _is_opaque(api, member):
        role = "address"
    else:
        role = "pointer" if member.const else "filled"
    name = api.spellings.get(member.type, member.type)
    return Member(member.name, role, length, member.optional, name, depth)


def _is_opaque(api: Api, pointer: Any) -> bool:
    """Whether the registry says nothing of what this points to, as with X11's `Display*`."""
    target = api.types.get(pointer.type)
    is_foreign = target and target.kind == "struct" and not pointer.type.startswith("Vk")
    is_untyped = pointer.type in ("void", "VkBaseOutStructure")
    return bool(is_foreign) or is_untyped or pointer.fullType.startswith("struct ")


def _as_python(length: str, api: Api) -> str:
    outermost = length.split(",")[0].replace("->", "[0].").replace("/", "//")
    return re.sub(r"VK_\w+", lambda name: str(api.constants[name[0]]), outermost)


def _command(api: Api, command: Any, ctype: Any) -> Command:
    pairs = zip(command.params, ctype.args, strict=True)
    parameters = [_member(api, each, argument) for each, argument in pairs]
    for each in reversed(parameters):  # only the last ones are outputs
        if each.role not in ("filled", "filled data"):
            break
        each.role = "output" if each.role == "filled" else "output data"
        each.can_be_left_out = True
    by_name = {each.name: each for each in parameters}
    for each in parameters:
        count = by_name.get(each.length)
        if count and count.depth:  # Vulkan writes the count too
            count.role, each.length = "count", f"{count.name}[0]"
        elif count:
            count.can_be_left_out = True
        if each.depth and (each.optional or (count and count.optional)):
            each.can_be_left_out = True
    is_core = bool(command.version) or not command.extensions
    is_exported = is_core or bool(_WINDOW_EXTENSIONS.intersection(command.extensions))
    return Command(parameters, command.returnType, is_exported)
