"""Turn a trace into facts that hold however the script is written and ordered.

An object is known by how it was made, not by when. So two scripts that make the same objects in
another order, or on other threads, or draw another number of frames, have the same facts.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
import math
import re
from typing import Any, NamedTuple

from vksteps.runs.trace import LAYER_SETTINGS, Call, is_handle

# The way to a value among a call's arguments: names, indices, and the sType of a chained struct.
Path = tuple[str | int, ...]
Volatile = frozenset[tuple[str, Path]]
Key = tuple[str, frozenset[tuple[Path, Any]]]

# What a call's arguments do not say, and validation does not see.
AFTER = ("the last work recorded before it",)
ALIVE = ("swapchains that are not yet destroyed",)
MOST_ALIKE = 4  # objects or commands that are alike are counted up to here

# The script's own affair. What is in code and data is judged by the results.
_IGNORED = re.compile(
    r"p(Application|Engine|Object|Label)Name|(application|engine)Version|pUserData|pAllocator"
    r"|timeout|pCode|codeSize|p(Initial)?Data|initialDataSize|pValues|p?[iI]mageInd(ex|ices)"
    r"|pQueuePriorities|pPoolSizes|maxSets|(poolSize|enabled\w+|descriptorWrite|\w+Barrier)Count"
    r"|sType|u?int32|deviceAddress|oldSwapchain|window|allocator|surface"
)
# More bits, names or features than the book asks for do no harm.
_AT_LEAST = re.compile(r"[a-zA-Z]*(?:[uU]sage|AccessMask|[sS]tageMask)|stageFlags|flags|message\w+")
_NAME_LISTS = ("ppEnabledLayerNames", "ppEnabledExtensionNames", "pDynamicStates")
# Calls that take a batch, which may as well be several calls.
_BATCHES = {
    "vkUpdateDescriptorSets": ["pDescriptorWrites"],
    "vkCmdPipelineBarrier2": ["pMemoryBarriers", "pBufferMemoryBarriers", "pImageMemoryBarriers"],
}
_SORTED_BY = {
    "pBindings": "binding",
    "pStages": "stage",
    "pVertexAttributeDescriptions": "location",
}
_ONE_OF_A_KIND = ("VkInstance", "VkPhysicalDevice", "VkDevice", "VkSurfaceKHR", "VkCommandPool")
_WORK = re.compile(r"vkCmd(Dispatch|Draw|Copy|Blit|Clear|Fill|Update|Resolve)")
_HOST_STAGE = 0x4000
_ALL_COMMANDS = 0x10000
WHOLE_SIZE = 2**64 - 1


class Object(NamedTuple):
    kind: str
    making: int  # a hash of the call that made it


@dataclass(eq=False)
class Fact:
    """A call, and all the calls just like it."""

    name: str
    exact: dict[Path, Any]  # a value that is zero or null is left out
    loose: dict[Path, Any]  # where `meets` allows more than one value
    call: Call
    count: int = 1
    in_one_recording: int = 0

    @property
    def needed(self) -> int:
        """How many of them a program cannot do without."""
        many = self.count if self.name.startswith("vkCreate") else self.in_one_recording
        return min(max(many, 1), MOST_ALIKE)

    @property
    def was_made(self) -> bool:
        """False if Python refused the arguments, so that Vulkan never saw the call."""
        return not self.call.error or self.call.error.startswith("Vk")

    @cached_property
    def key(self) -> Key:
        return self.name, frozenset(self.exact.items())

    @cached_property
    def outline(self) -> Key:
        """The fact without which objects it is about, so that one mistake changes only one."""
        items = (*self.exact.items(), *self.loose.items())
        return self.name, frozenset((path, _outline(value)) for path, value in items)

    @property
    def values(self) -> dict[Path, Any]:
        return self.exact | self.loose

    def differences(self, found: Fact) -> list[tuple[Path, Any, Any]]:
        """Each place where another call fails to do what this one does: expected, and found."""
        theirs = found.values
        wrong = [p for p in {**self.exact, **found.exact} if self.exact.get(p) != theirs.get(p)]
        wrong += [p for p, value in self.loose.items() if not meets(p, value, theirs.get(p))]
        return [(path, self.values.get(path), theirs.get(path)) for path in wrong]


def meets(path: Path, expected: Any, found: Any) -> bool:
    field = str(path[-1])
    if expected == found or type(expected) is not type(found):
        return bool(expected == found)
    if isinstance(expected, frozenset):
        return expected <= found
    if field in ("size", "range"):
        return WHOLE_SIZE in (expected, found)
    if field == "apiVersion":
        return bool(found > expected)
    if field.lower().endswith("stagemask") and found & _ALL_COMMANDS:
        return not expected & _HOST_STAGE & ~found
    return bool(_AT_LEAST.fullmatch(field)) and not expected & ~found


def _outline(value: Any) -> Any:
    return value.kind if isinstance(value, Object) else value


class Behaviour:
    """The distinct facts of one run, in the order in which they first happened."""

    def __init__(self, calls: Iterable[Call], volatile: Volatile = frozenset()) -> None:
        self.volatile = volatile
        self.objects: dict[str, Object] = {}  # by handle
        self.makers: dict[Object, Call] = {}
        self.by_key: dict[Key, list[Fact]] = {}
        self.facts: list[Fact] = []
        self._recorded: dict[str, Counter[Fact]] = {}  # by command buffer
        self._last_work: dict[str, str] = {}
        self._swapchains = 0
        for call in calls:
            commands = str(call.args.get("commandBuffer"))
            if call.name == "vkBeginCommandBuffer":
                self._recorded[commands], self._last_work[commands] = Counter(), "none"
            for args in _split(call):
                fact = self._add(call, args, self._last_work.get(commands))
                if _WORK.match(call.name) or call.name == "vkCmdBindPipeline":
                    recorded = self._recorded.setdefault(commands, Counter())
                    recorded[fact] += 1
                    fact.in_one_recording = max(fact.in_one_recording, recorded[fact])
            if _WORK.match(call.name):
                self._last_work[commands] = call.name
            if call.name == "vkCreateSwapchainKHR":
                self._swapchains += len(call.created)
            elif call.name == "vkDestroySwapchainKHR":
                self._swapchains -= 1

    def _add(self, call: Call, args: dict[str, Any], last_work: str | None) -> Fact:
        fact = Fact(call.name, {}, {}, call)
        if is_query(call.name):
            fact.name = call.name.removesuffix("2")
        else:
            for path, value in _leaves(args, ()):
                if (call.name, path) not in self.volatile:
                    if is_handle(value):
                        value = self.objects.get(value) or Object(value.partition("#")[0], 0)
                    (fact.loose if _is_loose(call.name, path) else fact.exact)[path] = value
            # Validation sees every misplaced barrier but the one that lets the host read.
            if any(p[-1] == "dstStageMask" and v & _HOST_STAGE for p, v in fact.loose.items()):
                fact.exact[AFTER] = last_work
            if call.name == "vkCreateSwapchainKHR" and call.created:
                retired = 1 if args["pCreateInfo"].get("oldSwapchain") else 0
                if alive := self._swapchains - retired:
                    fact.exact[ALIVE] = alive
        for handle in call.created:
            kind = handle.partition("#")[0]
            made = Object(kind, 0 if kind in _ONE_OF_A_KIND else hash(fact.key))
            self.objects[handle] = made
            self.makers.setdefault(made, call)
        alike = self.by_key.setdefault(fact.key, [])
        if same := next((other for other in alike if other.loose == fact.loose), None):
            same.count += 1
            return same
        alike.append(fact)
        self.facts.append(fact)
        return fact


def is_query(name: str) -> bool:
    return name.startswith(("vkGet", "vkEnumerate")) and name != "vkGetDeviceQueue"


def is_teardown(name: str) -> bool:
    return name.startswith(("vkDestroy", "vkFree")) or name.endswith("WaitIdle")


def _split(call: Call) -> Iterator[dict[str, Any]]:
    info = call.args.get("pDependencyInfo") or call.args
    batches = _BATCHES.get(call.name)
    if not batches or not isinstance(info, dict):
        yield call.args
        return
    for batch in batches:
        items = info.get(batch) or []
        for item in items if isinstance(items, list) else [items]:
            yield {batch: item} if info is call.args else {"pDependencyInfo": {batch: item}}


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for name, field in value.items():
            if not field or _is_ignored(name, path):
                continue
            if name == "pNext":  # the order of a chain means nothing
                start = path[:-2] if path[-2:-1] == ("pNext",) else path
                link = (*start, "pNext", field["sType"])
                yield link, "chained"
                yield from _leaves(field, link)
            elif name in _NAME_LISTS:
                yield (*path, name), frozenset(field)
            elif name in _SORTED_BY:
                order = _SORTED_BY[name]
                yield from _leaves(sorted(field, key=lambda item: item[order]), (*path, name))
            else:
                yield from _leaves(field, (*path, name))
    elif isinstance(value, list):
        # The binding takes one struct where Vulkan takes an array of one, so both are alike.
        single = len(value) == 1 and isinstance(value[0], dict)
        for index, item in enumerate(value):
            yield from _leaves(item, path if single else (*path, index))
    elif isinstance(value, float):
        if value:
            yield path, float(f"{value:.5g}") if math.isfinite(value) else str(value)
    elif value:
        yield path, value


@cache
def _is_ignored(name: str, path: Path) -> bool:
    if name in ("color", "depthStencil"):  # a union: only one of them is meant
        return (name == "color") == ("pDepthAttachment" in path)
    return bool(_IGNORED.fullmatch(name))


@cache
def _is_loose(name: str, path: Path) -> bool:
    field = str(path[-1])
    if field in ("size", "range"):
        return name != "vkCreateBuffer"
    optional = not {"pNext", "pEnabledFeatures", LAYER_SETTINGS}.isdisjoint(path)
    return optional or field in (*_NAME_LISTS, "apiVersion") or bool(_AT_LEAST.fullmatch(field))


def find_volatile(samples: list[list[Call]]) -> Volatile:
    """The arguments that change from one run of the same program to the next."""
    seen = []
    for calls in samples:
        facts = Behaviour(calls).facts
        seen.append({(f.name, p, _outline(v)) for f in facts for p, v in f.values.items()})
    unsteady = set.union(*seen) - set.intersection(*seen)
    return frozenset((name, path) for name, path, _ in unsteady)
