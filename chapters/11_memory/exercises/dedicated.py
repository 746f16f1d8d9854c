"""Images of 256 pixels or more, and no others, have dedicated allocations."""

from vksteps.tutor.goal import Seen, goal_of

ARGS = ["--count", "100"]


def check(run: Seen) -> str | None:
    goal_of(__file__).check_placement(run)
    widths, owners, dedicated = {}, {}, set()
    for call in run.calls:
        if call.name == "vkCreateImage":
            widths[call.result] = call.args["pCreateInfo"]["extent"]["width"]
        elif call.name == "vkAllocateMemory":
            owners[call.result] = (call.args["pAllocateInfo"].get("pNext") or {}).get("image")
        elif call.name == "vkBindImageMemory" and owners[call.args["memory"]]:
            dedicated.add(call.args["image"])
    if max(widths.values(), default=0) < 256:
        return "The script should still create its large images."
    for image, width in widths.items():
        if width >= 256 and image not in dedicated:
            return f"The image that is {width} pixels wide is not bound to a dedicated allocation."
        if width < 256 and image in dedicated:
            return f"The image that is {width} pixels wide should stay in a block."
    return None
