"""Your script names every device, creates the best one with `synchronization2`, and gets a queue
that can compute. It passes over a device that is too old or cannot compute, prefers a graphics
card, and obeys `--device`. It also works on a Mac, and where queue family 0 can only copy.
"""

from vksteps.tutor.goal import CARD, MINIMUM, Seen, Trial, require
from vksteps.tutor.watch.objects import chained
import vulkan as vk

SEVERAL = "old,copier,minimum,discrete"  # only the last two will do, and the last is better
TRIALS = [
    Trial(),
    Trial(on=CARD),
    Trial(on=SEVERAL),
    Trial("--device 2", on=SEVERAL),
    Trial("--device MINIMUM", on=SEVERAL),
    Trial(on="mac"),
    Trial(on=f"old,{MINIMUM}"),
    Trial(on=MINIMUM),
]


def check(run: Seen) -> None:
    offers = run.calls_to("vkGetPhysicalDeviceProperties")
    names = [each.result["deviceName"] for each in offers if each.result]
    is_listed = offers and all(name in run.output for name in names)
    require(is_listed, "Print the name of every device.", "deviceName")
    require(run.calls_to("vkCreateDevice"), "Create a device.", "vkCreateDevice")
    call = run.calls_to("vkCreateDevice")[-1]
    physical = call.args["physicalDevice"]
    if run.trial.on == SEVERAL and run.option("--device"):
        advice = "Take the device that --device names, by its index or by part of its name."
        require(physical == "VkPhysicalDevice#3", advice, "wanted", call)
    elif run.trial.on == SEVERAL:
        is_able = physical not in ("VkPhysicalDevice#1", "VkPhysicalDevice#2")
        require(
            is_able, "Pass over a device that is too old, or cannot compute.", "def find_flaw", call
        )
        advice = "Of the devices that have Vulkan 1.3 and can compute, take the graphics card."
        require(physical == "VkPhysicalDevice#4", advice, "rank", call)
    elif run.trial.on == f"old,{MINIMUM}":
        advice = "Pass over a device that is older than Vulkan 1.3."
        require(physical == "VkPhysicalDevice#2", advice, "def find_flaw", call)
    is_enabled = chained(call.args["pCreateInfo"], "synchronization2")
    require(is_enabled, "Enable the feature synchronization2.", "synchronization2", call)
    require(run.calls_to("vkGetDeviceQueue"), "Get the device's queue.", "vkGetDeviceQueue")
    queue = run.calls_to("vkGetDeviceQueue")[0]
    family = queue.args.get("pQueueInfo", queue.args)["queueFamilyIndex"]
    computes = run.observed.families[family] & vk.VK_QUEUE_COMPUTE_BIT
    require(computes, "Choose a queue family that can compute.", "queueFlags & work", queue)
