"""Job timelines: a Job class, each with a thread and a timeline that counts its finished chunks."""

import argparse
from contextlib import ExitStack
import struct
import threading

import numpy as np
from vkbase.barriers import HOST_READ, TRANSFER_READ, TRANSFER_WRITE, UNUSED, Use, buffer_barrier
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import Gpu, choose_device, find_flaw, list_extensions
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout
from vkbase.staging import create_device_buffer
from vksteps import support
import vulkan as vk

CHUNKS = 6
ALL = vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT
STIRRING = Use(
    vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
    vk.VK_ACCESS_2_SHADER_STORAGE_READ_BIT | vk.VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT,
)


class Job:
    """One of the three steps. Its timeline reaches n + 1 when it has done chunk n."""

    def __init__(self, stack, gpu, place, lock, use, work):
        self.gpu, self.family, self.lock, self.use, self.work = gpu, place[0], lock, use, work
        self.before = self.after = self.error = None
        self.sent = threading.Semaphore(0)  # so that no wait is queued ahead of its signal
        device = gpu.device
        self.queue = vk.vkGetDeviceQueue(device, *place)
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(gpu.physical)
        self.bits = families[self.family].timestampValidBits
        kind = vk.VkSemaphoreTypeCreateInfo(semaphoreType=vk.VK_SEMAPHORE_TYPE_TIMELINE)
        self.timeline = vk.vkCreateSemaphore(device, vk.VkSemaphoreCreateInfo(pNext=kind))
        stack.callback(vk.vkDestroySemaphore, device, self.timeline)
        info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=self.family)
        self.pool = vk.vkCreateCommandPool(device, info)
        stack.callback(vk.vkDestroyCommandPool, device, self.pool)
        info = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2 * CHUNKS)
        self.clock = vk.vkCreateQueryPool(device, info)
        stack.callback(vk.vkDestroyQueryPool, device, self.clock)
        vk.vkResetQueryPool(device, self.clock, 0, 2 * CHUNKS)

    def transfer(self, commands, buffer, giver, taker):
        if giver and taker and giver.family != taker.family:
            source, target = (self.use, UNUSED) if giver is self else (UNUSED, self.use)
            barrier = vk.VkBufferMemoryBarrier2(
                srcStageMask=source.stage,
                srcAccessMask=source.access,
                dstStageMask=target.stage,
                dstAccessMask=target.access,
                srcQueueFamilyIndex=giver.family,
                dstQueueFamilyIndex=taker.family,
                buffer=buffer,
                size=vk.VK_WHOLE_SIZE,
            )
            vk.vkCmdPipelineBarrier2(commands, vk.VkDependencyInfo(pBufferMemoryBarriers=[barrier]))

    def stamp(self, commands, query):
        if self.bits:
            vk.vkCmdWriteTimestamp2(commands, ALL, self.clock, query)

    def done_with(self, n):
        return [vk.VkSemaphoreSubmitInfo(semaphore=self.timeline, value=n + 1, stageMask=ALL)]

    def send(self, n, buffer):
        info = vk.VkCommandBufferAllocateInfo(commandPool=self.pool, commandBufferCount=1)
        (commands,) = vk.vkAllocateCommandBuffers(self.gpu.device, info)
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        self.transfer(commands, buffer, self.before, self)
        self.stamp(commands, 2 * n)
        self.work(commands, n)
        self.stamp(commands, 2 * n + 1)
        self.transfer(commands, buffer, self, self.after)
        vk.vkEndCommandBuffer(commands)
        submit = vk.VkSubmitInfo2(
            pWaitSemaphoreInfos=self.before.done_with(n) if self.before else [],
            pCommandBufferInfos=[vk.VkCommandBufferSubmitInfo(commandBuffer=commands)],
            pSignalSemaphoreInfos=self.done_with(n),
        )
        if self.before:
            self.before.sent.acquire()
            if self.before.error:
                raise self.before.error
        with self.lock:
            vk.vkQueueSubmit2(self.queue, 1, [submit], None)

    def run(self, buffers):
        try:
            for n, buffer in enumerate(buffers):
                self.send(n, buffer)
                self.sent.release()
        except Exception as error:
            self.error = error
            self.sent.release()

    def report(self):
        if not self.bits:
            return "no clock"
        ticks = np.zeros(2 * CHUNKS, np.uint64)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(
            self.gpu.device, self.clock, 0, len(ticks), ticks.nbytes, ticks, 8, flags
        )
        spent = sum((end - start) % 2**self.bits for start, end in ticks.reshape(-1, 2).tolist())
        return f"{spent * self.gpu.limits.timestampPeriod / 1e6:.3f} ms"


def open_device(stack, physical):
    """Return the device, and a family and an index for each job."""
    families = vk.vkGetPhysicalDeviceQueueFamilyProperties(physical)
    draws, computes = vk.VK_QUEUE_GRAPHICS_BIT, vk.VK_QUEUE_COMPUTE_BIT
    flags = [each.queueFlags for each in families]
    compute = min((f & draws, i) for i, f in enumerate(flags) if f & computes)[1]
    engines = [i for i, f in enumerate(flags) if f & 7 == vk.VK_QUEUE_TRANSFER_BIT]
    copy = engines[0] if engines else compute
    places = [(copy, 0), (compute, 0), (copy, min(1, families[copy].queueCount - 1))]
    v12 = vk.VkPhysicalDeviceVulkan12Features(timelineSemaphore=True, hostQueryReset=True)
    info = vk.VkDeviceCreateInfo(
        pNext=vk.VkPhysicalDeviceVulkan13Features(pNext=v12, synchronization2=True),
        pQueueCreateInfos=[
            vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[0.5] * (last + 1))
            for family, last in dict(sorted(places)).items()
        ],
        ppEnabledExtensionNames=list({"VK_KHR_portability_subset"} & {*list_extensions(physical)}),
    )
    device = vk.vkCreateDevice(physical, info)
    stack.callback(vk.vkDestroyDevice, device)
    limits = vk.vkGetPhysicalDeviceProperties(physical).limits
    return Gpu(physical, limits, device, compute, vk.vkGetDeviceQueue(device, compute, 0)), places


def main(stack):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="")
    parser.add_argument("--count", type=support.positive, default=200_000)
    parser.add_argument("--rounds", type=support.positive, default=5)
    args = parser.parse_args()
    if args.count > 2**25:
        raise support.Failure("--count is too large.")
    instance, work = create_instance(stack, []), vk.VK_QUEUE_COMPUTE_BIT
    gpu, places = open_device(
        stack, choose_device(instance, args.device, lambda p: find_flaw(p, work))
    )
    numbers = np.random.default_rng().integers(2**32, size=(CHUNKS, args.count), dtype=np.uint32)
    size = 4 * args.count
    src, dst = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
    inbox = create_buffer(stack, gpu, CHUNKS * size, src)
    outbox = create_buffer(stack, gpu, CHUNKS * size, dst)
    inbox.data[:] = numbers.ravel().view(np.uint8)
    usage = src | dst | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    local = [create_device_buffer(stack, gpu, size, usage) for _ in numbers]
    kind, stage = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
    set_layout = create_set_layout(stack, gpu, [kind], stage)
    sets = [create_set(stack, gpu, set_layout, [kind]) for _ in local]
    for each, buffer in zip(sets, local, strict=True):
        write_set(gpu, each, 0, kind, pBufferInfo=[vk.VkDescriptorBufferInfo(buffer, 0, size)])
    push = [vk.VkPushConstantRange(stage, 0, 8)]
    layout = create_pipeline_layout(stack, gpu, pSetLayouts=[set_layout], pPushConstantRanges=push)
    pipeline = create_compute_pipeline(stack, gpu, layout, support.compile_shader("stir.comp"))

    def upload(commands, n):
        vk.vkCmdCopyBuffer(
            commands, inbox.handle, local[n], 1, [vk.VkBufferCopy(n * size, 0, size)]
        )

    def stir(commands, n):
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkCmdBindPipeline(commands, point, pipeline)
        vk.vkCmdBindDescriptorSets(commands, point, layout, 0, 1, [sets[n]])
        vk.vkCmdPushConstants(
            commands, layout, stage, 0, 8, struct.pack("II", args.count, args.rounds)
        )
        vk.vkCmdDispatch(commands, min(-(-args.count // 128), 65535), 1, 1)

    def download(commands, n):
        vk.vkCmdCopyBuffer(
            commands, local[n], outbox.handle, 1, [vk.VkBufferCopy(0, n * size, size)]
        )
        buffer_barrier(commands, outbox.handle, TRANSFER_WRITE, HOST_READ)

    locks = {place: threading.Lock() for place in places}
    steps = (TRANSFER_WRITE, upload), (STIRRING, stir), (TRANSFER_READ, download)
    jobs = [Job(stack, gpu, at, locks[at], *step) for at, step in zip(places, steps, strict=True)]
    first, middle, last = jobs
    first.after, middle.before, middle.after, last.before = middle, first, last, middle
    stack.callback(vk.vkDeviceWaitIdle, gpu.device)
    with ExitStack() as running:
        for job in jobs:
            thread = threading.Thread(target=job.run, args=(local,))
            thread.start()
            running.callback(thread.join)
    if last.error:
        raise last.error
    finished = vk.VkSemaphoreWaitInfo(pSemaphores=[last.timeline], pValues=[CHUNKS])
    vk.vkWaitSemaphores(gpu.device, finished, 30 * 10**9)
    for _ in range(args.rounds):
        numbers = numbers * np.uint32(1664525) + np.uint32(1013904223)
    if (outbox.data.view(np.uint32) != numbers.ravel()).any():
        raise support.Failure("Some numbers came back wrong.")
    for job in jobs:
        print(f"{job.work.__name__} on family {job.family}: {job.report()}")
    print("Every number is right")


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
