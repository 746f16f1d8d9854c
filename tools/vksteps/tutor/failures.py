"""Say why a learner's run did not end well, and on which of their lines."""

from pathlib import Path
import re
import signal
import textwrap

from vksteps.runs import FRAMES, Run
from vksteps.runs.trace import Call, is_handle
from vksteps.tutor.links import Listing

LAST_LINES = 8
# How Python's faulthandler opens its report.
FAULTHANDLER = r"^((Fatal Python error|Windows fatal exception): (?P<cause>.*)|Timeout)"


def explain_syntax(script: Path) -> str | None:
    try:
        source = Listing(script).text
    except (SyntaxError, UnicodeDecodeError):
        return f"{script.name} is not UTF-8 text. Save it as UTF-8, and not as UTF-16 or ANSI."
    try:
        compile(source, script.name, "exec", dont_inherit=True)
    except SyntaxError as error:
        code = f"\n  {error.text.strip()}" if error.text else ""
        return f"Python cannot read {script.name}, line {error.lineno or 1}: {error.msg}{code}"
    return None


def explain_failure(run: Run, listing: Listing, patience: float) -> list[str]:
    """Nothing for a clean run."""
    if run.status and (lines := _explain_late_use(run, listing)):
        return lines
    lines = []
    if messages := run.events("message"):
        text, where, _ = messages[0]
        more = f" {len(messages)} problems. The first" if len(messages) > 1 else " a problem"
        lines = [f"The validation layer reports{more}:", _indent(text), *listing.quote(where)]
    return lines + explain_ending(run, listing, patience)


def _explain_late_use(run: Run, listing: Listing) -> list[str]:
    """The first call that is given an object which is gone."""
    destroyed: dict[str, Call] = {}
    pools: dict[str, str] = {}
    for call in run.calls:
        handles = [value for value in call.args.values() if is_handle(value)]
        for handle in handles:
            if end := destroyed.get(handle) or destroyed.get(pools.get(handle, "")):
                return [
                    f"Your {call.name} is given a {handle.partition('#')[0]} that is gone",
                    *listing.quote(call.lines),
                    f"{end.name} has destroyed it before",
                    *listing.quote(end.lines),
                    "Objects go when their `with` block ends. Is the line indented inside it?",
                ]
        if call.name == "vkAllocateCommandBuffers" and call.created:
            pools |= dict.fromkeys(call.created, call.args["pAllocateInfo"]["commandPool"])
        elif call.name.startswith(("vkDestroy", "vkFreeMemory")) and not call.error:
            is_root = call.name in ("vkDestroyInstance", "vkDestroyDevice")
            destroyed |= dict.fromkeys(handles if is_root else handles[1:], call)
    return []


def exited_by_itself(run: Run) -> bool:
    return run.status >= 0 and not any(map(run.events, ("exception", "stuck", "endless")))


def explain_ending(run: Run, listing: Listing, patience: float) -> list[str]:
    """Nothing for a script that ran to its end."""
    if run.status == 0:
        return []
    for kind, text, where in run.events("exception"):
        if kind == "EOFError":
            reason = "waits for input, and a check types none. Take the line out:"
            return [f"Your script {reason}", *listing.quote(where)]
        lines = [f"Your script stops with {kind}: {text}", *listing.quote(where)]
        if kind in ("ImportError", "ModuleNotFoundError") and "'vkbase" in text:
            lines.append("If your vkbase/ is older than the book's, copy one from `vksteps start`.")
        return lines
    for frames, where in run.events("endless"):
        reason = f"acquires over and over, and presents nothing after {frames} frames"
        if frames > 2 * FRAMES:  # more than any trial asks for
            end = "after --frames" if "--frames" in run.args else "when its window is closed"
            reason = f"is still drawing after {frames} frames. It should stop {end}"
        return [f"Your script {reason}:", *listing.quote(where)]
    for (where,) in run.events("stuck"):
        lines = [f"Your script hangs: it made no Vulkan call for {patience:g} s, and was stopped"]
        lines += listing.quote(where)
        if run.calls and run.calls[-1].name == "vkWaitForFences":
            lines.append("A fence that is reset and then not submitted is never signalled.")
        return [*lines, "If it is only slow on this machine, give --patience more seconds."]
    if crash := re.search(FAULTHANDLER, run.output, re.MULTILINE):
        stack = run.output[crash.start() :].split("Current thread")[-1]
        found = re.findall(rf'File "{re.escape(listing.name)}", line (\d+)', stack)
        calls = re.findall(r" in (vk\w+)", stack)
        verb = f"crashes ({crash['cause']})" if crash["cause"] else "never ends, and was stopped"
        lines = [f"Your script {verb}{f' in {calls[0]}' if calls else ''}"]
        lines += listing.quote([int(number) for number in found])
        if crash["cause"] and not run.messages:
            lines += ["Look for a missing field, or for memory that is used after it is freed."]
        return lines
    if run.status < 0:
        return [f"Your script was ended by {signal.Signals(-run.status).name}."]
    last = run.output.strip().splitlines()[-LAST_LINES:]
    if run.messages and "validation layer reported" in "".join(last[-1:]):
        return []
    command = " ".join([listing.name, *run.args])
    return [
        f"`{command}` ends with exit status {run.status}. The last that it prints is:",
        *(f"  {line}" for line in (last[-1:] if run.messages else last)),
    ]


def _indent(text: str) -> str:
    wrapper = textwrap.TextWrapper(98, break_long_words=False, break_on_hyphens=False)
    lines = [wrapper.fill(line) for line in text.strip().splitlines() if line.strip()]
    return textwrap.indent("\n".join(lines), "  ")
