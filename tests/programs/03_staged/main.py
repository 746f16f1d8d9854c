"""Staged: several modules, device-local buffers, Vulkan 1.0's commands, and split dispatches."""

import argparse
from contextlib import ExitStack

import numpy as np
from vksteps import support
import vulkan as vk

# isort: split
from buffers import ON_DEVICE, ON_HOST, Buffer
from commands import barrier, copy, execute
from context import connect
from kernel import Kernel

COPY_WRITES = vk.VK_PIPELINE_STAGE_TRANSFER_BIT, vk.VK_ACCESS_TRANSFER_WRITE_BIT
COPY_READS = vk.VK_PIPELINE_STAGE_TRANSFER_BIT, vk.VK_ACCESS_TRANSFER_READ_BIT
SHADER_READS = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_ACCESS_SHADER_READ_BIT
SHADER_WRITES = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_ACCESS_SHADER_WRITE_BIT
HOST_READS = vk.VK_PIPELINE_STAGE_HOST_BIT, vk.VK_ACCESS_HOST_READ_BIT


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", "--count", type=support.positive, default=5000)
    count = parser.parse_args().count
    gpu = connect(stack, vk.VK_QUEUE_COMPUTE_BIT)
    size = 4 * count
    if size > min(gpu.facts.limits.maxStorageBufferRange, 2**30):
        raise support.Failure("That is too many numbers for this device.")
    numbers = np.random.default_rng(3).integers(0, 60000, count, np.uint32)

    src, dst = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    staging = Buffer(gpu, size, src | dst, ON_HOST)
    given = Buffer(gpu, size, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | dst, ON_DEVICE)
    made = Buffer(gpu, size, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | src, ON_DEVICE)
    kernel = Kernel(gpu, "part.comp", [given, made])

    def upload(cmd):
        copy(cmd, staging, given)
        barrier(cmd, given, COPY_WRITES, SHADER_READS)

    def download(cmd):
        barrier(cmd, made, SHADER_WRITES, COPY_READS)
        copy(cmd, made, staging)
        barrier(cmd, staging, COPY_WRITES, HOST_READS)

    staging.write(numbers.tobytes())
    execute(gpu, upload)
    execute(gpu, lambda cmd: kernel.launch(cmd, count))
    execute(gpu, download)
    squares = np.frombuffer(staging.read(), np.uint32)
    print(numbers[:4], "became", squares[:4])
    if not np.array_equal(squares, numbers**2):
        raise support.Failure("Some squares are wrong.")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
