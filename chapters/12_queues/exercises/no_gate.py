"""No submission waits for a signal that is yet to be given or submitted."""

from vksteps.tutor.goal import Seen, goal_of

ARGS = ["--count", "1000"]


def check(run: Seen) -> str | None:
    goal_of(__file__).check_results(run)
    promised: dict[str, int] = {}  # the value that each timeline will reach with no more help
    for call in run.calls:
        if call.name == "vkCreateSemaphore":
            kind = call.args["pCreateInfo"].get("pNext") or {}
            promised[call.result] = kind.get("initialValue", 0)
        elif call.name == "vkSignalSemaphore":
            promised[call.args["pSignalInfo"]["semaphore"]] = call.args["pSignalInfo"]["value"]
        elif call.name == "vkQueueSubmit2":
            for batch in call.args["pSubmits"]:
                for wait in batch.get("pWaitSemaphoreInfos") or []:
                    if wait.get("value", 0) > promised[wait["semaphore"]]:
                        return f"The work submitted on line {call.line} still waits for Python."
                for signal in batch.get("pSignalSemaphoreInfos") or []:
                    promised[signal["semaphore"]] = signal.get("value", 0)
    if len(run.computed) < 8:
        return "All eight chunks should still be computed."
    return None
