"""What a run gave its queues, and what it waited for, in order and with repeats folded."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
import re
from typing import Any

from vksteps.runs import Call
from vksteps.site.barriers import Barrier, barriers_of, stage_names
from vksteps.site.repeats import Group, fold

_SETS_STATE = re.compile(r"vkCmd(Bind|Push|Set(?!Event)|\w*DebugUtils)")
_QUERY_WAIT = 2  # VK_QUERY_RESULT_WAIT_BIT
_TIMELINE = 1  # VK_SEMAPHORE_TYPE_TIMELINE


@dataclass(frozen=True)
class Barriers:
    """Those of one call."""

    barriers: tuple[Barrier, ...]


@dataclass(frozen=True)
class Signal:
    """A semaphore or a fence, which is waited for or signalled."""

    name: str
    stages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Host:
    words: str
    blocks: bool = False


@dataclass(frozen=True)
class Batch(Group):
    """One submit or present. Its items are names of commands, `Barriers` and repeats of those."""

    verb: str
    queue: tuple[int, int]  # its family, and its index in that
    waits: tuple[Signal, ...]
    signals: tuple[Signal, ...] = ()

    @property
    def text(self) -> str:
        """Unlike equality, this tells three repeats from four."""
        return repr(self.items)


@dataclass(frozen=True)
class Timeline:
    rows: tuple[object, ...]  # of Host, Batch and Repeat
    queues: list[tuple[int, int]]
    recurring: list[str]  # the text of each batch whose commands come again, and are shown once
    threaded: bool


def timeline_of(calls: list[Call]) -> Timeline:
    reader = _Reader()
    noted = [(call.thread, event) for call in calls for event in reader.read(call)]
    rows = []
    # Threads interleave differently in each run, so each one's share is kept together.
    for _, stretch in groupby(noted, key=lambda each: each[0] == 0):
        rows += [event for _, event in sorted(stretch, key=lambda each: each[0])]
    folded = fold(rows)
    batches = list(_batches(folded))
    lists = Counter(batch.text for batch in batches if len(batch.items) > 2)
    return Timeline(
        folded,
        queues=list(dict.fromkeys(batch.queue for batch in batches)),
        recurring=[text for text, count in lists.items() if count > 1],
        threaded=any(thread for thread, _ in noted),
    )


def _batches(rows: tuple[object, ...]) -> Iterator[Batch]:
    for row in rows:
        if isinstance(row, Batch):
            yield row
        elif isinstance(row, Group):
            yield from _batches(row.items)


class _Reader:
    """Handles are told by their role and not by their number, so that all frames look alike."""

    def __init__(self) -> None:
        self.recorded: dict[str, list[object]] = defaultdict(list)
        self.queues: dict[str, tuple[int, int]] = {}
        self.timelines: set[str] = set()
        self.signallers: dict[str, str] = {}
        self.latest_fence = None

    def read(self, call: Call) -> Iterator[Any]:
        args = call.args
        match call.name:
            case "vkGetDeviceQueue":
                self.queues[call.result] = args["queueFamilyIndex"], args["queueIndex"]
            case "vkCreateSemaphore":
                if (args["pCreateInfo"]["pNext"] or {}).get("semaphoreType") == _TIMELINE:
                    self.timelines.update(call.created)
            case "vkBeginCommandBuffer":
                self.recorded[args["commandBuffer"]] = []
            case name if name.startswith("vkCmd") and not _SETS_STATE.match(name):
                barriers = tuple(barriers_of(call))
                command = Barriers(barriers) if barriers else name
                self.recorded[args["commandBuffer"]].append(command)
            case "vkQueueSubmit2":
                self.latest_fence = args["fence"]
                for info in args["pSubmits"]:
                    fenced = bool(args["fence"]) and info is args["pSubmits"][-1]
                    yield self._submit(args["queue"], info, fenced)
            case "vkAcquireNextImageKHR":
                self.signallers[args["semaphore"]] = "the acquire’s"
                yield Host("acquire an image")
            case "vkQueuePresentKHR":
                self.latest_fence = None
                given = args["pPresentInfo"]["pWaitSemaphores"]
                waits = tuple(self._semaphore({"semaphore": each}) for each in given)
                yield Batch((), "present", self.queues[args["queue"]], waits)
            case "vkWaitForFences" if args["pFences"] == [self.latest_fence]:
                yield Host("wait for that fence", blocks=True)
            case "vkWaitForFences":
                yield Host("wait for an older submit’s fence, if any", blocks=True)
            case "vkQueueWaitIdle":
                yield Host("wait for an idle queue", blocks=True)
            case "vkDeviceWaitIdle":
                yield Host("wait for an idle device", blocks=True)
            case "vkSignalSemaphore":
                yield Host(f"signal {self._semaphore(args['pSignalInfo']).name}")
            case "vkWaitSemaphores":
                values = args["pWaitInfo"]["pValues"]
                which = f" in each of {len(values)} semaphores" if len(values) > 1 else ""
                reached = ", ".join(map(str, sorted(set(values))))
                yield Host(f"wait for timeline value {reached}{which}", blocks=True)
            case "vkGetQueryPoolResults":
                yield Host("read query results", blocks=bool(args["flags"] & _QUERY_WAIT))

    def _submit(self, queue: str, info: dict[str, Any], fenced: bool) -> Batch:
        buffers = [each["commandBuffer"] for each in info["pCommandBufferInfos"]]
        commands = fold([command for buffer in buffers for command in self.recorded[buffer]])
        waits = tuple(map(self._semaphore, info["pWaitSemaphoreInfos"]))
        signalled = info["pSignalSemaphoreInfos"]
        self.signallers |= {each["semaphore"]: "the submit’s" for each in signalled}
        signals = [self._semaphore(each, "a") for each in signalled] + fenced * [Signal("a fence")]
        return Batch(commands, "submit", self.queues[queue], waits, tuple(signals))

    def _semaphore(self, info: dict[str, Any], whose: str = "") -> Signal:
        stages = stage_names(info["stageMask"]) if "stageMask" in info else ()
        if info["semaphore"] in self.timelines:
            return Signal(f"timeline value {info['value']}", stages)
        return Signal(f"{whose or self.signallers.get(info['semaphore'], 'a')} semaphore", stages)
