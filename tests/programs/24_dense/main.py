"""Dense matrices in mapped memory, kernels that test their bounds, and a wait after each one."""

import argparse
from contextlib import ExitStack
import struct

import numpy as np
from vkbase.addresses import create_addressed
from vkbase.barriers import COMPUTE_WRITE, HOST_READ, buffer_barrier
from vkbase.commands import run_commands
from vkbase.device import chain_features, choose_device, create_device, find_flaw, find_missing
from vkbase.device import find_queue_families as families
from vkbase.instance import create_instance
from vkbase.kernels import COMPUTE, COMPUTE_BOTH
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vksteps import support
from vksteps.support import charts
import vulkan as vk

MAPPED = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
V12, V13 = vk.VkPhysicalDeviceVulkan12Features, vk.VkPhysicalDeviceVulkan13Features
TIMES, SINE, MINUS, TURN, SLOPE, DESCEND = range(6)


class Machine:
    def __init__(self, stack, wanted):
        instance, work = create_instance(stack, []), vk.VK_QUEUE_COMPUTE_BIT
        physical = choose_device(instance, wanted, lambda each: find_flaw(each, work))
        names = ["VK_KHR_cooperative_matrix"]
        features = {
            V12: ["bufferDeviceAddress", "shaderFloat16", "vulkanMemoryModel"],
            V13: ["synchronization2", "computeFullSubgroups"],
            vk.VkPhysicalDeviceCooperativeMatrixFeaturesKHR: ["cooperativeMatrix"],
        }
        self.blocks = []
        if find_missing(physical, names, features):
            names, features = [], {V12: ["bufferDeviceAddress"], V13: ["synchronization2"]}
        else:
            name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
            half, full = vk.VK_COMPONENT_TYPE_FLOAT16_KHR, vk.VK_COMPONENT_TYPE_FLOAT32_KHR
            offers = vk.vkGetInstanceProcAddr(instance, name)(physical)
            self.blocks = [each for each in offers if (each.AType, each.CType) == (half, full)]
        family, chain = families(physical, work)[0], chain_features(features)
        self.stack, self.gpu = stack, create_device(stack, physical, family, names, chain)
        ranges = [vk.VkPushConstantRange(stageFlags=COMPUTE, size=40)]
        self.layout = create_pipeline_layout(stack, self.gpu, pPushConstantRanges=ranges)

    def build(self, name, rows=8, columns=8, flags=0, **macros):
        code = support.compile_shader(name, **macros)
        stage = create_shader_stage(self.stack, self.gpu, COMPUTE, code)
        stage.flags = flags
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
        (pipeline,) = vk.vkCreateComputePipelines(self.gpu.device, None, 1, [info], None)
        self.stack.callback(vk.vkDestroyPipeline, self.gpu.device, pipeline, None)
        return pipeline, rows, columns

    def put(self, array, dtype=np.float32):
        array = np.asarray(array, dtype)
        buffer = create_addressed(self.stack, self.gpu, array.nbytes, 0, MAPPED)
        mapped = vk.vkMapMemory(self.gpu.device, buffer.memory, 0, array.nbytes, 0)
        buffer.array = np.frombuffer(mapped, dtype).reshape(array.shape)
        buffer.array[:] = array
        return buffer

    def run(self, kernel, op, x, y=None):
        y, (pipeline, rows, columns) = y or x, kernel
        m, n = x.array.shape[::-1] if op == TURN else (len(x.array), y.array.shape[1])
        z = self.put(np.zeros((m, n)))
        sizes = struct.pack("3Q4I", x.address, y.address, z.address, m, x.array.shape[1], n, op)
        with run_commands(self.gpu) as commands:
            vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
            vk.vkCmdPushConstants(commands, self.layout, COMPUTE, 0, len(sizes), sizes)
            vk.vkCmdDispatch(commands, -(-n // columns), -(-m // rows), 1)
            for use in (COMPUTE_BOTH, HOST_READ):
                buffer_barrier(commands, z.handle, COMPUTE_WRITE, use)
        return z


def multiply(machine, kernels, m, k, n):
    random = np.random.default_rng(1)
    x, y = random.uniform(-1, 1, (m, k)), random.uniform(-1, 1, (k, n))
    for kernel in kernels:
        z = machine.run(kernel, TIMES, machine.put(x), machine.put(y))
        print("off by", np.abs(z.array - x @ y).max())
    for block in machine.blocks[:1]:
        about = vk.VkPhysicalDeviceSubgroupProperties()
        both = vk.VkPhysicalDeviceProperties2(pNext=about)
        vk.vkGetPhysicalDeviceProperties2(machine.gpu.physical, both)
        sizes = {"M": block.MSize, "K": block.KSize, "N": block.NSize}
        full = vk.VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
        kernel = machine.build(
            "tensor.comp", block.MSize, block.NSize, full, SUBGROUP=about.subgroupSize, **sizes
        )
        wide = [np.pad(each, [(0, -side % 32) for side in each.shape]) for each in (x, y)]
        z = machine.run(kernel, TIMES, *(machine.put(each, np.float16) for each in wide))
        print("off by", np.abs(z.array[:m, :n] - x @ y).max())


def learn(machine, kernel, rounds):
    def do(*operation):
        return machine.run(kernel, *operation)

    def forward(points):
        first = do(TIMES, points, weights[0])
        second = do(TIMES, bent := do(SINE, first), weights[1])
        scores = do(TIMES, last := do(SINE, second), weights[2])
        return [points, bent, last], [first, second, scores]

    random, arms = np.random.default_rng(24), np.arange(500) % 5
    radius = np.linspace(0.02, 0.95, 500) ** 0.7
    spiral = radius * np.exp(2j * np.pi * (arms / 5 + 0.8 * radius))
    xy = (np.array([spiral.real, spiral.imag]) + random.normal(0, 0.015, (2, 500))).T
    starts = [(6, (3, 32)), (32**-0.5, (32, 32)), (0.05, (32, 5))]
    weights = [machine.put(random.normal(0, *start)) for start in starts]
    line = np.linspace(-1, 1, 40)
    grid = machine.put([(x, y, 1) for y in line for x in line])
    points, wanted = machine.put(np.c_[xy, np.ones(500)]), machine.put(np.eye(5)[arms])
    maps = {}
    for done in range(rounds + 1):
        inputs, outputs = forward(points)
        if done in (0, rounds // 30, rounds // 6, rounds):
            share = np.mean(outputs[2].array.argmax(axis=1) == arms)
            maps[f"Round {done}: {share:.0%} right"] = forward(grid)[1][2].array.reshape(40, 40, 5)
        if done == rounds:
            return charts.regions(maps, xy, arms)
        error = do(MINUS, outputs[2], wanted)
        for i in (2, 1, 0):
            changed = do(DESCEND, weights[i], do(TIMES, do(TURN, inputs[i]), error))
            if i:
                error = do(SLOPE, do(TIMES, error, do(TURN, weights[i])), outputs[i - 1])
            weights[i] = changed


parser = argparse.ArgumentParser()
parser.add_argument("--device", default="")
parser.add_argument("--output", default="net.png")
parser.add_argument("--shape", default="40x50x60")
parser.add_argument("--rounds", type=int, default=30)
args = parser.parse_args()
with support.explain_failures(), ExitStack() as stack:
    machine = Machine(stack, args.device)
    kernels = [machine.build("plain.comp")]
    kernels += [machine.build("tiled.comp", 8 * tall, TALL=tall) for tall in (1, 2)]
    multiply(machine, kernels, *map(int, args.shape.split("x")))
    support.save_picture(args.output, learn(machine, kernels[0], args.rounds))
