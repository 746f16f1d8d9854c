"""Hand each traced call to the part of the watch that it concerns."""

import atexit
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
import io
import os
import sys
import threading
from traceback import walk_tb
from typing import Any

from vksteps.runs.trace import Call
from vksteps.runs.trace.hooks import raw
from vksteps.runs.trace.recorder import Recorder, send_message
from vksteps.tutor.watch.commands import plain_name
from vksteps.tutor.watch.objects import Objects
from vksteps.tutor.watch.queues import Queues
from vksteps.tutor.watch.records import MESSAGE, MESSAGE_VARIABLE, Download, Observed

# When these return, the GPU may be at work; and some take effect though they raise.
_HEARD_BEFORE = ("vkQueueSubmit", "vkQueuePresent", "vkAcquireNextImage")
_NOT_FOLLOWED = (
    "vkUpdateDescriptorSetWithTemplate",
    "vkCmdBindShaders",
    "vkCmdBindDescriptorBuffers",
)
_WRONG_ARGUMENT = (AttributeError, LookupError, TypeError, ValueError)  # validation will name it


class Watcher:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.observed = recorder, Observed()
        self.objects = Objects(self.observed)
        self.queues = Queues(self.observed, self.objects)
        self.host = self.queues.host
        self.printed_with_work_pending = False
        self.unspoken: list[Download] = []  # of which the script has printed nothing since
        recorder.before, recorder.after = self._guard(self._before), self._guard(self._after)
        self._hear_prints()
        atexit.register(self._hand_over)

    def _guard(self, hear: Callable[[str, Call, Any], None]) -> Callable[[Call, Any], None]:
        def guarded(call: Call, details: Any) -> None:
            try:
                hear(plain_name(call), call, details)
            except _WRONG_ARGUMENT:
                self.observed.lost_at = self.observed.lost_at or call

        return guarded

    def _before(self, name: str, call: Call, given: dict[str, Any]) -> None:
        self.host.check_inputs(call, thoroughly=False)
        if name in _HEARD_BEFORE:
            getattr(self.queues, name)(call)
        elif name in _NOT_FOLLOWED:
            raise LookupError
        elif name == "vkBeginCommandBuffer":
            self.queues.recordings[call.args["commandBuffer"]] = []
        elif name.startswith("vkCmd"):
            self.queues.recordings[call.args["commandBuffer"]].append(call)
        elif name == "vkCreateDevice":
            offer = raw.vkGetPhysicalDeviceMemoryProperties(given["physicalDevice"])
            self.objects.memory_types = [each.propertyFlags for each in offer.memoryTypes]
            families = raw.vkGetPhysicalDeviceQueueFamilyProperties(given["physicalDevice"])
            self.observed.families = [each.queueFlags for each in families]
        elif name in ("vkUnmapMemory", "vkFreeMemory") and call.args["memory"]:
            self.host.unmap(self.objects.memories[call.args["memory"]], name == "vkUnmapMemory")
        elif name == "vkDestroyDevice":
            self.host.mapped.clear()
        elif name == "vkWaitForFences" and call.args["timeout"] > 10**9:
            self._stop_if_deadlocked(call)

    def _after(self, name: str, call: Call, result: Any) -> None:
        if name == "vkMapMemory":
            self.host.map(self.objects.memories[call.args["memory"]], call.args["offset"], result)
        elif name == "vkInvalidateMappedMemoryRanges":
            for each in call.args["pMemoryRanges"]:
                self.host.refresh(self.objects.memories[each["memory"]])
        elif name == "vkCreateDebugUtilsMessenger" and os.environ.get(MESSAGE_VARIABLE):
            self._send_message()
        elif name not in _HEARD_BEFORE:
            for part in (self.objects, self.queues):
                if hear := getattr(part, name, None):
                    hear(call)
        if self.queues.finished:
            self.unspoken += self.queues.finished if self.printed_with_work_pending else []
            self.queues.finished, self.printed_with_work_pending = [], False

    def _stop_if_deadlocked(self, call: Call) -> None:
        is_alone = all(each.daemon for each in threading.enumerate()[1:])
        will_signal = map(self.queues.will_signal, call.args["pFences"])
        is_hopeless = not (all if call.args["waitAll"] else any)(will_signal)
        if is_alone and is_hopeless and not self.observed.lost_at:
            self.recorder.event("deadlock", call.places)
            os._exit(1)

    def _send_message(self) -> None:
        """A right script draws no message, so a mistake in its callback would never show."""
        with redirect_stdout(io.StringIO()) as said, redirect_stderr(said):
            try:
                send_message(self.recorder.callback or print, MESSAGE)
            except Exception as error:
                places = self.recorder.places(walk_tb(error.__traceback__))[::-1]
                self.recorder.event("exception", type(error).__name__, str(error), places)
                print(error)
        print(said.getvalue(), flush=True)
        if MESSAGE in said.getvalue():  # or else it may be kept until the end
            os._exit(0)

    def _hear_prints(self) -> None:
        write = sys.stdout.write

        def heard(text: str) -> int:
            if text.strip():
                pending = self.queues.hazards.pending
                self.printed_with_work_pending |= any(u.download and not u.is_done for u in pending)
                self.unspoken = []
            return write(text)

        vars(sys.stdout)["write"] = heard

    def _hand_over(self) -> None:
        for download in self.unspoken:
            download.is_printed_early = True
        self.recorder.event("observed", self.observed)
