"""Own kernels: grid-stride sums in two passes, a class for a recorded job, and a single lane."""

import argparse
from contextlib import ExitStack, suppress
from pathlib import Path
import struct
import time
import zlib

import numpy as np
from vkbase.addresses import ANY_READ, create_addressed
from vkbase.barriers import COMPUTE_READ, COMPUTE_WRITE, HOST_READ, buffer_barrier
from vkbase.commands import create_command_buffer, create_fence, submit, wait_for
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.staging import write_buffer
from vksteps import support
import vulkan as vk

STAGE, GROUPS, LANE = vk.VK_SHADER_STAGE_COMPUTE_BIT, 96, 50_000
LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


class Kernels:
    """Builds pipelines through a cache that lives in a file."""

    def __init__(self, stack, gpu):
        self.stack, self.gpu, self.path = stack, gpu, Path("kernels.cache")
        about = vk.vkGetPhysicalDeviceProperties(gpu.physical)
        self.maker = repr((about.vendorID, about.deviceID, about.pipelineCacheUUID)).encode()
        data = b""
        with suppress(OSError):
            data = self.path.read_bytes()
        data = data[:-4] if data == self.seal(data[:-4]) else b""
        info = vk.VkPipelineCacheCreateInfo(initialDataSize=len(data), pInitialData=data or None)
        self.cache = vk.vkCreatePipelineCache(gpu.device, info)
        stack.callback(vk.vkDestroyPipelineCache, gpu.device, self.cache)
        push = [vk.VkPushConstantRange(STAGE, 0, 24)]
        self.layout = create_pipeline_layout(stack, gpu, pPushConstantRanges=push)

    def seal(self, data):
        return data + struct.pack("I", zlib.crc32(self.maker + data))

    def save(self):
        with suppress(OSError):
            self.path.write_bytes(self.seal(vk.vkGetPipelineCacheData(self.gpu.device, self.cache)))

    def build(self, name, *values):
        code = support.compile_shader(f"{name}.comp")
        stage = create_shader_stage(self.stack, self.gpu, STAGE, code)
        if values:
            entries = [vk.VkSpecializationMapEntry(7, 0, 4), vk.VkSpecializationMapEntry(3, 4, 4)]
            special = vk.VkSpecializationInfo(pMapEntries=entries, pData=np.uint32(values))
            stage = vk.VkPipelineShaderStageCreateInfo(
                stage=STAGE, module=stage.module, pName="main", pSpecializationInfo=special
            )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        (pipeline,) = vk.vkCreateComputePipelines(self.gpu.device, self.cache, 1, [info])
        self.stack.callback(vk.vkDestroyPipeline, self.gpu.device, pipeline)
        return pipeline


class Job:
    """Dispatches of one kernel, each (groups, count, source, target, next use), recorded once."""

    def __init__(self, kernels, pipeline, *dispatches):
        stack, self.gpu = kernels.stack, kernels.gpu
        self.commands = commands = create_command_buffer(stack, self.gpu)
        self.fence = create_fence(stack, self.gpu)
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.gpu.physical)
        self.bits = families[self.gpu.family].timestampValidBits
        info = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        self.clock = vk.vkCreateQueryPool(self.gpu.device, info)
        stack.callback(vk.vkDestroyQueryPool, self.gpu.device, self.clock)
        stack.callback(vk.vkQueueWaitIdle, self.gpu.queue)
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdResetQueryPool(commands, self.clock, 0, 2)
        self.stamp(0)
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        for groups, count, source, target, use in dispatches:
            args = struct.pack("IQQ", count, target.address, source.address)
            vk.vkCmdPushConstants(commands, kernels.layout, STAGE, 0, len(args), args)
            vk.vkCmdDispatch(commands, groups, 1, 1)
            buffer_barrier(commands, target.handle, COMPUTE_WRITE, use)
        self.stamp(1)
        vk.vkEndCommandBuffer(commands)

    def stamp(self, query):
        if self.bits:
            stage = vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT
            vk.vkCmdWriteTimestamp2(self.commands, stage, self.clock, query)

    def __call__(self):
        start = time.perf_counter()
        submit(self.gpu, self.commands, self.fence)
        wait_for(self.gpu, self.fence)
        vk.vkResetFences(self.gpu.device, 1, [self.fence])
        if not self.bits:
            return time.perf_counter() - start
        ticks, flags = np.zeros(2, "u8"), vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(self.gpu.device, self.clock, 0, 2, 16, ticks, 8, flags)
        spent = (int(ticks[1]) - int(ticks[0])) % 2**self.bits
        return max(spent, 1) * self.gpu.limits.timestampPeriod / 1e9


def mapped_floats(stack, gpu, count):
    buffer = create_addressed(stack, gpu, 4 * count, 0, MAPPED)
    return buffer, np.frombuffer(vk.vkMapMemory(gpu.device, buffer.memory, 0, 4 * count, 0), "f4")


def race(stack, gpu, kernels, values):
    source = create_addressed(stack, gpu, values.nbytes, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT, LOCAL)
    write_buffer(gpu, source.handle, values, ANY_READ)
    partial = create_addressed(stack, gpu, 4 * GROUPS, 0, LOCAL)
    total, answer = mapped_floats(stack, gpu, 1)
    offer = vk.VkPhysicalDeviceSubgroupProperties()
    vk.vkGetPhysicalDeviceProperties2(gpu.physical, vk.VkPhysicalDeviceProperties2(pNext=offer))
    entrants = [("tree",), ("unrolled", 32, 4), ("unrolled", 128, 8)]
    if offer.supportedOperations & vk.VK_SUBGROUP_FEATURE_ARITHMETIC_BIT:
        entrants.append(("wave",))
    for entrant in entrants:
        first = GROUPS, len(values), source, partial, COMPUTE_READ
        job = Job(kernels, kernels.build(*entrant), first, (1, GROUPS, partial, total, HOST_READ))
        answer[0] = np.nan
        best = min(job() for _ in range(4))
        if answer[0] != values.sum(dtype=float):
            raise support.Failure(f"{entrant[0]} got {answer[0]}, not {values.sum()}.")
        print(*entrant, f"{values.nbytes / best / 1e9:.2f} GB/s")


def round_trip(stack, gpu, kernels, values):
    buffer, lane = mapped_floats(stack, gpu, LANE)
    lane[:] = 0
    job = Job(kernels, kernels.build("affine"), (GROUPS, LANE, buffer, buffer, HOST_READ))
    result = np.empty_like(values)
    for at in range(0, len(values), LANE):
        piece = values[at : at + LANE]
        lane[: len(piece)] = piece
        job()
        result[at : at + LANE] = lane[: len(piece)]
    return result


def find_lack(physical):
    offer = vk.VkPhysicalDeviceBufferDeviceAddressFeatures()
    vk.vkGetPhysicalDeviceFeatures2(physical, vk.VkPhysicalDeviceFeatures2(pNext=offer))
    return None if offer.bufferDeviceAddress else "has no buffer addresses"


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="")
    parser.add_argument("--count", type=support.positive, default=777_777)
    args = parser.parse_args()
    if args.count > 2**28:
        raise support.Failure("--count is too large.")
    instance, work = create_instance(stack, []), vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(instance, args.device, lambda p: find_flaw(p, work) or find_lack(p))
    addresses = vk.VkPhysicalDeviceBufferDeviceAddressFeatures(bufferDeviceAddress=True)
    features = vk.VkPhysicalDeviceVulkan13Features(pNext=addresses, synchronization2=True)
    gpu = create_device(stack, physical, find_queue_families(physical, work)[0], [], features)
    kernels = Kernels(stack, gpu)
    values = np.random.default_rng(99).integers(-9, 10, args.count, np.int8).astype(np.float32)
    race(stack, gpu, kernels, values)
    if (round_trip(stack, gpu, kernels, values) != 2 * values + 1).any():
        raise support.Failure("The round trip went wrong.")
    print("There and back")
    kernels.save()


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
