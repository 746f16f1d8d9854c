"""The instance is told that the program's version is 2.5.0."""

from vksteps.tutor.goal import Seen, Trial

TRIALS = [Trial()]


def check(run: Seen) -> str | None:
    for call in run.calls:
        if call.name == "vkCreateInstance":
            application = call.args["pCreateInfo"].get("pApplicationInfo") or {}
            if application.get("applicationVersion") == 2 << 22 | 5 << 12:
                return None
    return "No instance was created with an application version of 2.5.0."
