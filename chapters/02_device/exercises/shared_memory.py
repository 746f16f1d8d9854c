"""The report gives each device's shared memory in bytes."""

import re

from vksteps.tutor.goal import Seen


def check(run: Seen) -> str | None:
    answers = [call.result for call in run.calls if call.name == "vkGetPhysicalDeviceProperties"]
    if not answers:
        return "The script never asks for a device's properties."
    # Another limit can have the same value, so the lines that the chapter prints do not count.
    lines = [line for line in run.output.splitlines() if "largest image" not in line]
    numbers = re.findall(r"\d+", re.sub("[,_]", "", "\n".join(lines)))
    for answer in answers:
        if str(answer["limits"]["maxComputeSharedMemorySize"]) not in numbers:
            return f"The size of the shared memory of {answer['deviceName']} is not printed."
    return None
