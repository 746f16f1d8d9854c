"""The device is created with both features."""

from vksteps.tutor.goal import Seen


def check(run: Seen) -> str | None:
    enabled: set[str] = set()
    for call in run.calls:
        link = call.args["pCreateInfo"] if call.name == "vkCreateDevice" else None
        while link:
            enabled.update(field for field, value in link.items() if value)
            link = link.get("pNext")
    for feature in ("timelineSemaphore", "synchronization2"):
        if feature not in enabled:
            return f"The device was not created with {feature} enabled."
    return None
