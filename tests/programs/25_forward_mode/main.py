"""One Slang file and one descriptor set; forward mode, every pixel each round, steps by sign."""

import argparse
from contextlib import ExitStack

import numpy as np
from vkbase import barriers, commands, descriptors, device, instance, memory, pipelines
from vksteps import support
import vulkan as vk

parser = argparse.ArgumentParser()
parser.add_argument("--input")
parser.add_argument("--output", default="blobs.png")
parser.add_argument("--shapes", type=int, default=20)
parser.add_argument("--rounds", type=int, default=30)
args = parser.parse_args()

with support.explain_failures(), ExitStack() as stack:
    work, point = vk.VK_QUEUE_COMPUTE_BIT, vk.VK_PIPELINE_BIND_POINT_COMPUTE
    physical = device.choose_device(instance.create_instance(stack, []), "", lambda each: None)
    family = device.find_queue_families(physical, work)[0]
    features = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    gpu = device.create_device(stack, physical, family, [], features)

    picture = support.load_picture(args.input, 128) if args.input else np.full((8, 8, 4), 200)
    height, width, _ = picture.shape
    y, x = np.mgrid[:height, :width] * (args.shapes / width / height) ** 0.5
    table = np.float32(np.dstack([x, y, 0 * x, 0 * x, picture / 255])).reshape(-1, 8)
    start = np.full((args.shapes, 6), 0.5, np.float32)
    start[:, :2], start[:, 2] = np.random.default_rng(0).choice(table[:, :2], args.shapes), 2
    contents = [start, table, 0 * table[:, :4], start + 1]

    kinds = [vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER] * 4
    form = descriptors.create_set_layout(stack, gpu, kinds, vk.VK_SHADER_STAGE_COMPUTE_BIT)
    bound = descriptors.create_set(stack, gpu, form, kinds)
    layout = pipelines.create_pipeline_layout(stack, gpu, pSetLayouts=[form])
    handles, views = [], []
    for slot, array in enumerate(contents):
        made = memory.create_buffer(stack, gpu, array.nbytes, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        made.data[:] = array.ravel().view(np.uint8)
        info = vk.VkDescriptorBufferInfo(buffer=made.handle, range=vk.VK_WHOLE_SIZE)
        descriptors.write_set(gpu, bound, slot, kinds[slot], pBufferInfo=[info])
        handles.append(made.handle)
        views.append(made.data.view(array.dtype).reshape(array.shape))
    codes = [support.compile_shader("all.slang", PASS=n) for n in range(3)]
    passes = [pipelines.create_compute_pipeline(stack, gpu, layout, code) for code in codes]

    def run(*numbers):
        with commands.run_commands(gpu) as cb:
            vk.vkCmdBindDescriptorSets(cb, point, layout, firstSet=0, pDescriptorSets=[bound])
            for n in numbers:
                slot, count = [(3, start.size), (2, len(table)), (3, start.size)][n]
                vk.vkCmdBindPipeline(cb, point, passes[n])
                vk.vkCmdDispatch(cb, -(-count // 32), 1, 1)
                for reader in barriers.COMPUTE_READ, barriers.HOST_READ:
                    barriers.buffer_barrier(cb, handles[slot], barriers.COMPUTE_WRITE, reader)

    run(0)
    for left in range(args.rounds, 0, -1):
        run(1, 2)
        views[0] -= 0.1 * left / args.rounds * np.sign(views[3])
    run(1)
    rgba = np.c_[views[2][:, :3].clip(0, 1), np.ones(len(table))].reshape(picture.shape)
    support.save_picture(args.output, np.uint8(np.round(255 * rgba)))
