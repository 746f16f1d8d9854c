"""Open a device that can compute, with the functions of chapters 01 and 02."""

import argparse
from contextlib import ExitStack

from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vksteps import support
import vulkan as vk


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, exit_on_error=False)
    parser.add_argument("--device", default="", help="a device's index, or part of its name")
    return parser.parse_args()


def main(stack: ExitStack) -> None:
    args = parse_arguments()
    instance = create_instance(stack, [])
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda each: find_flaw(each, work))
    family = find_queue_families(physical, work)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, family, [], features)
    print(f"Queue family {gpu.family} is ready for work")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
