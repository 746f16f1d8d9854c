"""The watch, and behind Python's back another input: only the GPU can then know the answer."""

import os
from typing import Any

import numpy as np
from vksteps.runs.trace import Call
from vksteps.runs.trace.recorder import Recorder
from vksteps.tutor.watch.watcher import Watcher

_HAND_OVERS = ("vkQueueSubmit", "vkUnmapMemory", "vkFlushMappedMemoryRanges")


def install(recorder: Recorder) -> None:
    old, new = (np.load(os.environ[name]).tobytes() for name in ("VKSTEPS_INPUT", "VKSTEPS_SWAP"))
    host, watch = Watcher(recorder).host, recorder.before

    def swap(call: Call, given: dict[str, Any]) -> None:
        for _, view in host.mapped.values() if call.name.startswith(_HAND_OVERS) else ():
            while (at := bytes(view).find(old)) >= 0:
                view[at : at + len(new)] = new
                recorder.event("swapped")
        watch(call, given)

    recorder.before = swap
