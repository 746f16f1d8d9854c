"""Which Vulkan names exist, and where Khronos documents each."""

from dataclasses import dataclass
from difflib import get_close_matches
import fnmatch
from importlib.resources import files
import re
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

# `vksteps`, `vkbase` and the module `vk` do not match: an API name goes on with a capital.
NAME = re.compile(r"\b(?:(?:PFN_)?vk[A-Z]\w*|Vk[A-Z]\w*|VK_\w+)")
WILDCARD = r"(?:…|\*|\.\.\.)"

REFERENCE = "https://docs.vulkan.org/refpages/latest/refpages/source/{}.html"
_KHRONOS = re.compile(r"(.+\.)?(khronos|vulkan)\.org")
_REFERENCE_PAGE = re.compile(r"/(?:refpages/source|man/html)/(?!index\.)([^/]+?)(?:\.html)?$")
_LOADER = (
    "https://github.com/KhronosGroup/Vulkan-Loader/blob/main/docs/LoaderInterfaceArchitecture.md"
)
_LAYER = (
    "https://github.com/KhronosGroup/Vulkan-ValidationLayers/blob/main/docs/"
    "khronos_validation_layer.md"
)

# The registry describes the API alone. These names belong to the loader and to layers.
_OUTSIDE = {
    _LOADER: """
        VK_DRIVER_FILES VK_ADD_DRIVER_FILES VK_ICD_FILENAMES VK_LAYER_PATH VK_ADD_LAYER_PATH
        VK_IMPLICIT_LAYER_PATH VK_INSTANCE_LAYERS VK_LOADER_DEBUG VK_LOADER_DRIVERS_SELECT
        VK_LOADER_DRIVERS_DISABLE VK_LOADER_LAYERS_ENABLE VK_LOADER_LAYERS_DISABLE
    """,
    _LAYER: """
        VK_LAYER_KHRONOS_validation VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC VK_LAYER_GPUAV_ENABLE
        VK_LAYER_GPUAV_SAFE_MODE VK_LAYER_MESSAGE_ID_FILTER VK_LAYER_PRINTF_ENABLE
        VK_LAYER_PRINTF_TO_STDOUT
    """,
}


@dataclass(frozen=True)
class Registry:
    names: dict[str, tuple[str, str]]  # name: its kind, and its reference page or a whole address
    parents: dict[str, str]  # for each type of handle

    def kind(self, name: str) -> str:
        return self.names[name][0]

    def url(self, name: str) -> str | None:
        if name not in self.names:
            return None
        page = self.names[name][1]
        return page if "/" in page else REFERENCE.format(page)

    def is_family(self, text: str) -> bool:
        """Whether this stands for several names, as `VK_FORMAT_…` and a bare `vkCmd` do."""
        if re.fullmatch(r"vk[A-Z][a-z]+", text):  # with few members, it is more likely a slip
            return len(fnmatch.filter(self.names, f"{text}[A-Z]*")) >= 10
        pattern = re.sub(f"{WILDCARD}|(?<=_)$", "*", text)
        return "*" in pattern and bool(fnmatch.filter(self.names, pattern))

    def link_problem(self, url: str) -> str | None:
        """What is wrong with a link to Khronos, as far as the names in it can tell."""
        parts = urlsplit(unquote(url))
        if not _KHRONOS.fullmatch(parts.hostname or ""):
            return None
        page = _REFERENCE_PAGE.findall(parts.path)
        for name in page + NAME.findall(f"{parts.path} {parts.fragment}"):
            if name not in self.names:
                return f"{name} is not a Vulkan name{self.suggest(name)}"
        for name in page:
            kind, home = self.names[name]
            if home != name and kind in ("constant", "exception", "setting"):
                return f"{name} has no reference page; it is described at {self.url(name)}"
        return None

    def suggest(self, name: str) -> str:
        near = get_close_matches(name, self.names, n=1, cutoff=0.85)  # all are a little alike
        return f"; did you mean {near[0]}?" if near else ""


def load_registry() -> Registry:
    from vulkan_object import get_vulkan_object

    api = get_vulkan_object()
    names: dict[str, tuple[str, str]] = {}

    def add(kind: str, item: Any, page: str = "") -> None:
        for name in (item.name, *getattr(item, "aliases", ())):
            names.setdefault(name, (kind, page or item.name))

    for command in api.commands.values():
        promoted = command.alias and _standing(command.alias) < _standing(command.name)
        add("function", command, command.alias if promoted else "")
    for kind, items in [
        ("handle", api.handles),
        ("structure", api.structs),
        ("type", api.enums),
        ("type", api.bitmasks),
        ("type", api.flags),
        ("type", api.funcPointers),
        ("constant", api.constants),
        ("constant", api.versions),
        ("extension", api.extensions),
    ]:
        for item in items.values():
            add(kind, item)
    for enum in api.enums.values():
        for value in enum.fields:
            add("constant", value, enum.name)
    for bitmask in api.bitmasks.values():
        for bit in bitmask.flags:
            add("constant", bit, bitmask.name)
    for extension in api.extensions.values():
        names[extension.nameString] = names[extension.specVersion] = ("constant", extension.name)
    names |= _header_names()

    # The binding raises each result code as a class: VK_NOT_READY is VkNotReady.
    results = [value.name.title().replace("_", "") for value in api.enums["VkResult"].fields]
    for name in (*results, "VkError", "VkException"):
        names.setdefault(name, ("exception", "VkResult"))
    for page, listed in _OUTSIDE.items():
        names |= dict.fromkeys(listed.split(), ("setting", page))
    parents = {name: handle.parent.name for name, handle in api.handles.items() if handle.parent}
    return Registry(names, parents)


def _standing(command: str) -> int:
    """Of a command's names, the core one has the page, or else the KHR one."""
    vendor = re.search("[A-Z]{2,}$", command)
    return 0 if not vendor else 1 if vendor[0] == "KHR" else 2


def _header_names() -> dict[str, tuple[str, str]]:
    """Macros and base types, which vulkan-object leaves in its XML."""
    kinds = {"define": "constant", "basetype": "type"}
    xml = ElementTree.fromstring((files("vulkan_object") / "vk.xml").read_bytes())
    return {
        name: (kinds[category], name)
        for item in xml.iterfind("types/type")
        if (category := item.get("category", "")) in kinds
        if NAME.fullmatch(name := item.get("name") or item.findtext("name", ""))
    }
