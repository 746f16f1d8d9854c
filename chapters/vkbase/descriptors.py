"""Descriptor sets and their layouts (chapters 03, 10 and 18)."""

from contextlib import ExitStack

from vkbase.device import Gpu
from vksteps.support import Struct
import vulkan as vk


def create_set_layout(
    stack: ExitStack, gpu: Gpu, kinds: list[int], stages: int
) -> vk.VkDescriptorSetLayout:
    bindings = [
        vk.VkDescriptorSetLayoutBinding(
            binding=index, descriptorType=kind, descriptorCount=1, stageFlags=stages
        )
        for index, kind in enumerate(kinds)
    ]
    info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=bindings)
    set_layout = vk.vkCreateDescriptorSetLayout(gpu.device, info, None)
    stack.callback(vk.vkDestroyDescriptorSetLayout, gpu.device, set_layout, None)
    return set_layout


def create_set(
    stack: ExitStack, gpu: Gpu, set_layout: vk.VkDescriptorSetLayout, kinds: list[int]
) -> vk.VkDescriptorSet:
    sizes = [vk.VkDescriptorPoolSize(type=kind, descriptorCount=1) for kind in kinds]
    pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes)
    pool = vk.vkCreateDescriptorPool(gpu.device, pool_info, None)
    stack.callback(vk.vkDestroyDescriptorPool, gpu.device, pool, None)  # frees the set too
    info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout])
    return vk.vkAllocateDescriptorSets(gpu.device, info)[0]


def create_sets(
    stack: ExitStack, gpu: Gpu, set_layout: vk.VkDescriptorSetLayout, kinds: list[int], count: int
) -> list[vk.VkDescriptorSet]:
    """Allocate several sets of one layout, all from one pool."""
    sizes = [vk.VkDescriptorPoolSize(type=kind, descriptorCount=count) for kind in kinds]
    pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=count, pPoolSizes=sizes)
    pool = vk.vkCreateDescriptorPool(gpu.device, pool_info, None)
    stack.callback(vk.vkDestroyDescriptorPool, gpu.device, pool, None)  # frees the sets too
    info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[set_layout] * count)
    return list(vk.vkAllocateDescriptorSets(gpu.device, info))


def write_set(
    gpu: Gpu, descriptors: vk.VkDescriptorSet, binding: int, kind: int, **resource: Struct
) -> None:
    write = vk.VkWriteDescriptorSet(
        dstSet=descriptors, dstBinding=binding, descriptorType=kind, **resource
    )
    vk.vkUpdateDescriptorSets(gpu.device, pDescriptorWrites=[write])


GRAPHICS = vk.VK_PIPELINE_BIND_POINT_GRAPHICS


def bind_set(
    commands: vk.VkCommandBuffer, layout: vk.VkPipelineLayout, number: int, one: vk.VkDescriptorSet
) -> None:
    vk.vkCmdBindDescriptorSets(commands, GRAPHICS, layout, firstSet=number, pDescriptorSets=[one])
