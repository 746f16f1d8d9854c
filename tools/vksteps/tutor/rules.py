"""What every chapter and exercise demands of a run, besides its own goal."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from vksteps.book import BookError, Chapter
from vksteps.runtime.validation import LAYER
from vksteps.tutor.failures import explain_exit, find_failure
from vksteps.tutor.goal import MINIMUM, Lack, Seen, require
from vksteps.tutor.watch.records import MESSAGE, Download
import vulkan as vk

Check = Callable[[Seen], str | None]  # raises a Lack, or returns what is wrong


def judge(seen: Seen, chapter: Chapter, check: Check) -> Lack | None:
    if seen.trial.message:
        return _find_unshown(seen)
    if failure := find_failure(seen):
        return failure
    if chapter.needs and seen.trial.on == MINIMUM and _is_refusal(seen):
        return None
    try:
        _judge_finished(seen, check)
    except Lack as lack:
        # If the script gave up with its results in hand, its own check has probably found this.
        if not seen.status or (seen.observed.downloads and not lack.is_unwritten):
            return lack
    return explain_exit(seen) if seen.status else None


def _is_refusal(seen: Seen) -> bool:
    return bool(
        seen.status
        and seen.calls_to("vkGetPhysicalDeviceFeatures")
        and not seen.calls_to("vkCreateDevice")
    )


def _judge_finished(seen: Seen, check: Check) -> None:
    require(seen.calls_to("vkCreateInstance"), "Create an instance.", "vkCreateInstance")
    if seen.trial.layer:
        _require_validation(seen)
    if lost := seen.observed.lost_at:
        reason = "The check cannot follow it, and so cannot tell whether your script is right."
        raise Lack(f"Do this {lost.name} as the book does.", reason, lost.places, lost.name)
    # The CPU driver runs one command at a time, so no missing barrier explains a wrong result.
    _require_none([each for each in seen.observed.hazards if not each.stages])
    _require_coherence(seen)
    try:
        if complaint := check(seen):
            raise Lack(complaint)
    except (LookupError, ValueError, TypeError, StopIteration):  # a check takes much for granted
        advice = "Make your script do all that the finished chapter does."
        raise Lack(advice, is_unwritten=True) from None
    _require_none(seen.observed.hazards)
    _require_host_barriers(seen)
    if seen.status:
        return
    instance = seen.calls_to("vkCreateInstance")[0]
    advice = "Destroy the instance at the end. Only then can validation find what is left over."
    require(seen.calls_to("vkDestroyInstance"), advice, "vkDestroyInstance", instance)


def _require_none(hazards: list[Lack]) -> None:
    for each in hazards:
        raise replace(each, reason=f"{each.reason} Validation cannot see this.")


def _require_validation(seen: Seen) -> None:
    call = seen.calls_to("vkCreateInstance")[0]
    if LAYER not in call.args["pCreateInfo"]["ppEnabledLayerNames"]:
        if LAYER not in (each.layerName for each in vk.vkEnumerateInstanceLayerProperties()):
            raise BookError("A check needs the validation layer. `vksteps doctor` finds none.")
        require(False, f"Enable the layer {LAYER}.", "ppEnabledLayerNames", call)
    messengers = seen.calls_to("vkCreateDebugUtilsMessenger")
    advice = "Create a debug messenger, to hear what the layer says."
    require(messengers, advice, "vkCreateDebugUtilsMessengerEXT", call)
    hears_errors = any(
        info["messageSeverity"] & vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT
        and info["messageType"] & vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
        for info in (each.args["pCreateInfo"] for each in messengers)
    )
    advice = "Have the messenger hear errors, of the validation type."
    require(hears_errors, advice, "messageSeverity", messengers[0])


def _find_unshown(seen: Seen) -> Lack | None:
    if MESSAGE in seen.output:
        return None
    places, answer = seen.calls_to("vkCreateDebugUtilsMessenger")[0].places, "no sign of it"
    for kind, text, where in seen.events("exception")[:1]:
        places, answer = where or places, f"{kind}: {text}"
    reason = f"The check sent it one, and got {answer}."
    return Lack("Have your messenger's callback show each message.", reason, places, "pMessage")


def _require_coherence(seen: Seen) -> None:
    is_flushed = seen.calls_to("vkFlushMappedMemoryRanges")
    given = [a for work in seen.observed.works for a in work.accesses if a.data and not is_flushed]
    taken = [
        d.access for d in seen.observed.downloads if not d.is_used_by_gpu and not d.is_invalidated
    ]
    for accesses, cure in (
        (given, "flush it before the submit"),
        (taken, "invalidate it after the wait"),
    ):
        for memory in filter(None, (each.resource.memory for each in accesses)):
            if not memory.flags & vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT:
                advice = f"Choose memory that is host-coherent, or {cure}."
                reason = "With this memory type, Python and the GPU may each see their own copy."
                raise Lack(advice, reason, memory.made.places, "HOST_COHERENT_BIT")


def _is_barriered(download: Download) -> bool:
    """A shader may have left the rest of its buffer alone, so only what has changed counts."""
    start, before, after = download.access.start, download.access.data, download.data or b""
    if not before or len(before) != len(after):
        return bool(download.barriered)
    changed = start + np.flatnonzero(
        np.frombuffer(before, np.uint8) != np.frombuffer(after, np.uint8)
    )
    ends = changed[[0, -1]].tolist() if changed.size else [start]
    return all(any(end in each for each in download.barriered) for end in ends)


def _require_host_barriers(seen: Seen) -> None:
    for download in seen.observed.downloads:
        if download.data and not download.is_used_by_gpu and not _is_barriered(download):
            call = seen.observed.works[download.works[-1]].call
            advice = f"Put a barrier after this {call.name}, from its write to HOST / HOST_READ."
            reason = (
                "A fence says that the work is done, and not that Python can see what it wrote. "
                "Validation cannot see this."
            )
            raise Lack(advice, reason, call.places, "HOST_READ)")
