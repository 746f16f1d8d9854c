"""Say why a learner's run did not end well, and on which of their lines."""

from collections.abc import Iterator
from dataclasses import replace
import os
import re
import signal

from vksteps.runs.trace import Call, Places, is_handle
from vksteps.tutor.goal import Lack, Seen

LAST_LINES = 6
OWN_CHECKS = ("AssertionError", "RuntimeError")  # as scripts raise them, to give up
# How Python's faulthandler opens its report.
FAULTHANDLER = r"^((Fatal Python error|Windows fatal exception): (?P<cause>.*)|Timeout)"


def find_failure(seen: Seen) -> Lack | None:
    """Anything but an exit that the script chose, which `explain_exit` is for."""
    messages, errors = [*_messages(seen)], [*_exceptions(seen)]
    calls = (seen.calls[index].name for *_, index in seen.events("message"))
    if next(calls, "").startswith("vkDestroy"):  # a clean-up after an error is seldom clean
        messages, errors = errors, messages
    findings = [*_late_use(seen), *messages, *errors, *_hangs(seen), *_crash(seen)]
    for lack in findings:
        lack.is_failure = True
    return next(iter(findings), None)


def _late_use(seen: Seen) -> Iterator[Lack]:
    """A call that is given an object which is gone."""
    destroyed: dict[str, Call] = {}
    pools: dict[str, str] = {}
    for call in seen.calls if seen.status else []:
        handles = [value for value in call.args.values() if is_handle(value)]
        for handle in handles:
            if end := destroyed.get(handle) or destroyed.get(pools.get(handle, "")):
                advice = f"Make this {call.name} while its {handle.partition('#')[0]} still exists."
                reason = (
                    "Objects go when their `with` block ends, so is the line indented inside it? "
                    f"{end.name} has already destroyed this one."
                )
                yield Lack(advice, reason, call.places, call.name, end.places)
                return
        if call.name == "vkAllocateCommandBuffers" and call.created:
            pools |= dict.fromkeys(call.created, call.args["pAllocateInfo"]["commandPool"])
        elif call.name.startswith(("vkDestroy", "vkFreeMemory")) and not call.error:
            is_root = call.name in ("vkDestroyInstance", "vkDestroyDevice")
            destroyed |= dict.fromkeys(handles if is_root else handles[1:], call)


def _messages(seen: Seen) -> Iterator[Lack]:
    for text, places, index in seen.events("message")[:1]:
        call, count = seen.calls[index], len(seen.messages)
        intro = f"The first of its {count} messages is:" if count > 1 else "It says:"
        reason = f"{intro}\n{text.strip()}"
        leak = re.search(r"\b(Vk\w+) 0x\w+(\[.*?\])? has not been destroyed", text)
        if leak and (made := _find_leak(seen, leak[1])):
            advice = f"Destroy the {leak[1]} that is made here, before its parent goes."
            yield Lack(
                advice, f"The validation layer finds it left over. {reason}", made.places, made.name
            )
        elif own := next((each for each in seen.observed.hazards if each.places == places), None):
            yield replace(own, reason=f"{own.reason}\nValidation sees it too. {reason}")
        elif "THREADING" in text or "simultaneously used" in text:
            advice = (
                f"Keep other threads out of this {call.name}, by a lock or objects of their own."
            )
            yield Lack(advice, reason, places, "Lock")
        elif "in use by" in text and call.name.startswith(("vkDestroy", "vkFree")):
            waits = [
                each for each in seen.calls[:index] if "Wait" in each.name or "Submit" in each.name
            ]
            advice = f"Wait until the GPU has finished all its work, before {call.name}."
            yield Lack(advice, reason, waits[-1].places if waits else places, "vkWait")
        else:
            advice = f"Mend what the validation layer reports of {call.name}."
            yield Lack(advice, reason, places, call.name)


def _find_leak(seen: Seen, kind: str) -> Call | None:
    gone = {str(v) for call in seen.calls_to("vkDestroy", "vkFree") for v in call.args.values()}
    left = (c for c in seen.calls for h in c.created if h.startswith(f"{kind}#") and h not in gone)
    return next(left, None)


def _exceptions(seen: Seen) -> Iterator[Lack]:
    for kind, text, places in seen.events("exception"):
        if kind == "EOFError":
            yield Lack("Take this line out.", "It waits for input, and a check types none.", places)
        elif kind in ("ImportError", "ModuleNotFoundError") and "'vkbase" in text:
            advice = "If your vkbase/ is older than the book's, copy one from `vksteps start`."
            yield Lack(advice, f"{kind}: {text}", places)
        elif kind == "ShaderError":
            yield _shader_error(seen, text, places)
        elif kind not in OWN_CHECKS:
            yield Lack("Mend the error that stops your script here.", f"{kind}: {text}", places)
    for kind, text, places in seen.events("exit"):
        if kind == "ShaderError":
            yield _shader_error(seen, text, places)
        elif kind.startswith("Vk"):
            failed = [call.name for call in seen.calls if call.error == kind]
            yield Lack("Mend this call, or handle its result.", text, places, "".join(failed[-1:]))


def _shader_error(seen: Seen, text: str, places: Places) -> Lack:
    text = text.replace(f"{(seen.folder / 'work').resolve()}{os.sep}", "")
    if place := re.search(r"^(.+?):(\d+): error", text, re.MULTILINE):
        places = ((place[1].replace(os.sep, "/"), int(place[2])),)
    return Lack("Mend the shader, so that it compiles.", text, places, "compile_shader")


def _hangs(seen: Seen) -> Iterator[Lack]:
    for (places,) in seen.events("deadlock"):
        reason = (
            "Nothing will signal this fence: it was not created signalled, or was reset, and no "
            "submit has been given it since."
        )
        taught = "vkResetFences" if seen.calls_to("vkResetFences") else "vkWaitForFences"
        yield Lack("Wait only for a fence that has been submitted.", reason, places, taught)
    for is_drawing, places in seen.events("endless"):
        if not is_drawing:
            reason = "It acquires over and over, and presents nothing."
            advice = (
                "Build a new swapchain when the old one is out of date, and present each image."
            )
            yield Lack(advice, reason, places, "VkErrorOutOfDateKhr")
        elif seen.option("--frames"):
            yield Lack("End the loop after --frames.", "It goes on drawing.", places, "--frames")
        else:
            advice, reason = "End the loop when the window is closed.", "It goes on drawing."
            yield Lack(advice, reason, places, "window_should_close")
    for patience, places in seen.events("stuck"):
        reason = (
            f"It made no Vulkan call for {patience:g} s, and was stopped. "
            "If it is only slow on this machine, give --patience more seconds."
        )
        if not patience:
            reason = (
                f"It was stopped after {len(seen.calls):,} Vulkan calls. Does a loop never end?"
            )
        yield Lack("Find out why your script hangs here.", reason, places)


def _crash(seen: Seen) -> Iterator[Lack]:
    last = seen.calls[-1] if seen.status and seen.calls else None
    if seen.status and (crash := re.search(FAULTHANDLER, seen.output, re.MULTILINE)):
        stack = seen.output[crash.start() :].split("Current thread")[-1]
        found = re.findall(r'File "(.+)", line (\d+)', stack)
        work = seen.folder / "work"
        places = tuple(
            (n.replace(os.sep, "/"), int(at))
            for n, at in found
            if (work / n).is_file() and not os.path.isabs(n)
        )
        if not crash["cause"]:
            yield Lack("Find out why your script never ends.", "It was stopped here.", places)
        else:
            advice = "Look for a missing field, or for memory that is used after it is freed."
            reason = f"Your script crashes ({crash['cause']})."
            yield Lack(
                advice, reason, places or (last.places if last else ()), last.name if last else ""
            )
    elif seen.status < 0:
        reason = f"It was ended by {signal.Signals(-seen.status).name}."
        yield Lack("Find out what ends your script.", reason, last.places if last else ())


def explain_exit(seen: Seen) -> Lack:
    places = next((places for *_, places in seen.events("exit") + seen.events("exception")), ())
    last = "\n".join(seen.output.strip().splitlines()[-LAST_LINES:])
    reason = f"It ends with exit status {seen.status}. The last that it prints is:\n{last}"
    return Lack("Find out why your script gives up here.", reason, places, is_failure=True)
