"""The barriers of a trace, with stages, accesses and layouts by their short names."""

from dataclasses import dataclass
from functools import cache
import re
from typing import Any

from vksteps.runs import Call

_LISTS = {"memory": "Memory", "buffer": "BufferMemory", "image": "ImageMemory"}
_AROUND_NAME = re.compile(r"^VK_(PIPELINE_STAGE_2|ACCESS_2|IMAGE_LAYOUT)_|_BIT")


@dataclass(frozen=True)
class Scope:
    """One side of a barrier."""

    stages: tuple[str, ...]
    accesses: tuple[str, ...]
    layout: str  # only an image has one

    @property
    def words(self) -> list[str]:
        return [*self.stages, *self.accesses, *filter(None, [self.layout])]


@dataclass(frozen=True)
class Barrier:
    subject: str  # "memory", "buffer", "image" or "depth image"
    source: Scope
    destination: Scope
    families: tuple[int, ...]  # from and to, if it transfers ownership


def barriers_of(call: Call) -> list[Barrier]:
    if call.name != "vkCmdPipelineBarrier2":
        return []
    given = call.args["pDependencyInfo"]
    return [_barrier(kind, each) for kind in _LISTS for each in given[f"p{_LISTS[kind]}Barriers"]]


def stage_names(mask: int) -> tuple[str, ...]:
    return _flags("VkPipelineStageFlagBits2", mask)


def _barrier(subject: str, fields: dict[str, Any]) -> Barrier:
    def scope(side: str, layout: str) -> Scope:
        return Scope(
            stage_names(fields[f"{side}StageMask"]),
            _flags("VkAccessFlagBits2", fields[f"{side}AccessMask"]),
            _names("VkImageLayout").get(fields.get(layout, -1), ""),
        )

    aspects = fields.get("subresourceRange", {}).get("aspectMask", 0)
    if "VK_IMAGE_ASPECT_DEPTH" in _flags("VkImageAspectFlagBits", aspects):
        subject = "depth image"
    families = fields.get("srcQueueFamilyIndex", 0), fields.get("dstQueueFamilyIndex", 0)
    handed_over = families if families[0] != families[1] else ()
    return Barrier(subject, scope("src", "oldLayout"), scope("dst", "newLayout"), handed_over)


def _flags(kind: str, mask: int) -> tuple[str, ...]:
    return tuple(name for bit, name in _names(kind).items() if bit & mask) or ("NONE",)


@cache
def _names(kind: str) -> dict[int, str]:
    """Of a flag's names in the core, the shortest: TRANSFER and not ALL_TRANSFER."""
    from vulkan_object import get_vulkan_object

    api = get_vulkan_object()
    members: Any = api.bitmasks[kind].flags if kind in api.bitmasks else api.enums[kind].fields
    names = {}
    for each in members:
        aliases = [alias for alias in each.aliases if alias.endswith("_BIT")]
        names[each.value] = _AROUND_NAME.sub("", min([each.name, *aliases], key=len))
    return names
