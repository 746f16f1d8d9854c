"""What the three solutions share: two buffers on the device, which a shader reads in turn."""

import argparse
from contextlib import ExitStack

import numpy as np
from solution import solve
from vkbase.barriers import HOST_READ, TRANSFER_READ, TRANSFER_WRITE, Use, buffer_barrier
from vkbase.commands import run_commands
from vkbase.descriptors import create_set_layout, create_sets, write_set
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout
from vkbase.staging import create_device_buffer, write_buffer
from vksteps import support
import vulkan as vk

SHADER = Use(
    vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
    vk.VK_ACCESS_2_SHADER_READ_BIT | vk.VK_ACCESS_2_SHADER_WRITE_BIT,
)
STORAGE, COMPUTE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
COPIES = vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT


def prepare(stack, gpu, given):
    """Return run(pushes), which makes a pass with each pair of numbers and returns the array."""
    usage = COPIES | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    buffers = [create_device_buffer(stack, gpu, given.nbytes, usage) for _ in range(2)]
    write_buffer(gpu, buffers[0], given, SHADER)
    result = create_buffer(stack, gpu, given.nbytes, COPIES)
    set_layout = create_set_layout(stack, gpu, [STORAGE] * 2, COMPUTE)
    sets = create_sets(stack, gpu, set_layout, [STORAGE] * 2, 2)
    for turn, binding in np.ndindex(2, 2):
        whole = vk.VkDescriptorBufferInfo(buffer=buffers[turn ^ binding], range=vk.VK_WHOLE_SIZE)
        write_set(gpu, sets[turn], binding, STORAGE, pBufferInfo=[whole])
    ranges = [vk.VkPushConstantRange(stageFlags=COMPUTE, size=8)]
    layout = create_pipeline_layout(
        stack, gpu, pSetLayouts=[set_layout], pPushConstantRanges=ranges
    )
    pipeline = create_compute_pipeline(stack, gpu, layout, support.compile_shader("pass.comp"))
    point = vk.VK_PIPELINE_BIND_POINT_COMPUTE

    def run(pushes):
        with run_commands(gpu) as commands:
            vk.vkCmdBindPipeline(commands, point, pipeline)
            for push in pushes:
                vk.vkCmdBindDescriptorSets(commands, point, layout, 0, pDescriptorSets=sets[:1])
                vk.vkCmdPushConstants(commands, layout, COMPUTE, 0, pValues=np.uint32(push))
                vk.vkCmdDispatch(commands, (given.size + 63) // 64, 1, 1)
                sets.reverse(), buffers.reverse()
                buffer_barrier(commands, buffers[0], SHADER, SHADER)
            buffer_barrier(commands, buffers[0], SHADER, TRANSFER_READ)
            region = vk.VkBufferCopy(size=given.nbytes)
            vk.vkCmdCopyBuffer(commands, buffers[0], result.handle, pRegions=[region])
            buffer_barrier(commands, result.handle, TRANSFER_WRITE, HOST_READ)
        return result.data.view(np.uint32).reshape(given.shape).copy()

    return run


with support.explain_failures(), ExitStack() as stack:
    parser = argparse.ArgumentParser()
    parser.add_argument("--input")
    parser.add_argument("--output")
    parser.add_argument("--steps", type=int)
    args = parser.parse_args()
    work = vk.VK_QUEUE_COMPUTE_BIT
    physical = choose_device(create_instance(stack, []), "", lambda each: find_flaw(each, work))
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = create_device(stack, physical, find_queue_families(physical, work)[0], [], features)
    answer = solve(np.load(args.input), args.steps, lambda given: prepare(stack, gpu, given))
    np.save(args.output, answer)
