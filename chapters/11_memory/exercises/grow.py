"""The blocks start small and double."""

from collections import Counter

from vksteps.tutor.goal import Seen, goal_of

ARGS = ["--count", "600"]


def check(run: Seen) -> str | None:
    goal_of(__file__).check_placement(run)
    binds = [call for call in run.calls if call.name == "vkBindBufferMemory"]
    tenants = Counter(call.args["memory"] for call in binds)
    sizes = [
        call.args["pAllocateInfo"]["allocationSize"]
        for call in run.calls
        if call.name == "vkAllocateMemory" and tenants[call.result] > 1
    ]
    if not sizes or sizes[0] != 256 * 1024:
        return "The first block that buffers share should be 256 KiB."
    if sizes[1:3] != [2 * sizes[0], 4 * sizes[0]]:  # later ones may be sized for an image
        found = ", ".join(f"{size / 1024:,.0f}" for size in sizes)
        return f"Each block should be twice as large as the last, but they have {found} KiB."
    return None
