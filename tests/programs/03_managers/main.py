"""Context managers: cached memory with flushes, a specialized workgroup, a timeline semaphore."""

import argparse
from contextlib import contextmanager, nullcontext
import os

import numpy as np
from vksteps import support
import vulkan as vk

TEAM = 32
KIND = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
STAGE = vk.VK_SHADER_STAGE_COMPUTE_BIT


@contextmanager
def owning(handle, destroy, *parent):
    try:
        yield handle
    finally:
        destroy(*parent, handle, None)


def new(device, kind, **fields):
    info = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
    handle = getattr(vk, f"vkCreate{kind}")(device, info, None)
    return owning(handle, getattr(vk, f"vkDestroy{kind}"), device)


@contextmanager
def vulkan():
    layers = [e.layerName for e in vk.vkEnumerateInstanceLayerProperties()]
    layers = [name for name in layers if name == "VK_LAYER_KHRONOS_validation"]
    names = [e.extensionName for e in vk.vkEnumerateInstanceExtensionProperties(None)]
    names = [name for name in names if name == "VK_KHR_portability_enumeration"]
    ear = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        pfnUserCallback=lambda _s, _k, data, _u: support.report_problem(
            vk.ffi.string(data.pMessage).decode(errors="replace")
        ),
    )
    sync = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
    checks = vk.VkValidationFeaturesEXT(pNext=ear, pEnabledValidationFeatures=[sync])
    os.environ.setdefault("VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "1")
    debugging = ["VK_EXT_debug_utils", "VK_EXT_validation_features"] if layers else []
    info = vk.VkInstanceCreateInfo(
        pNext=checks if layers else None,
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if names else 0,
        pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3),
        ppEnabledLayerNames=layers,
        ppEnabledExtensionNames=names + debugging,
    )
    with (
        owning(vk.vkCreateInstance(info), vk.vkDestroyInstance) as instance,
        messenger(instance, ear) if layers else nullcontext(),
    ):
        yield instance


def messenger(instance, info):
    create = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")
    destroy = vk.vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT")
    return owning(create(instance, info), destroy, instance)


def pick(instance):
    gpus = [
        (vk.vkGetPhysicalDeviceProperties(g), g) for g in vk.vkEnumeratePhysicalDevices(instance)
    ]
    for facts, gpu in sorted(gpus, key=lambda pair: (2, 1, 3, 4, 0).index(pair[0].deviceType)):
        for index, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(gpu)):
            computes = family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
            if computes and facts.apiVersion >= vk.VK_API_VERSION_1_3:
                return gpu, index, facts.limits
    raise support.Failure("No device can compute with Vulkan 1.3.")


def opened(gpu, family):
    names = [e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(gpu, None)]
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1])
    newer = vk.VkPhysicalDeviceVulkan13Features(synchronization2=True)
    info = vk.VkDeviceCreateInfo(
        pNext=vk.VkPhysicalDeviceVulkan12Features(pNext=newer, timelineSemaphore=True),
        pQueueCreateInfos=[queue],
        ppEnabledExtensionNames=[name for name in names if name == "VK_KHR_portability_subset"],
    )
    return owning(vk.vkCreateDevice(gpu, info), vk.vkDestroyDevice)


@contextmanager
def backing(gpu, device, buffer):
    """Bind memory that the host can see: cached if possible, and coherent or not."""
    needs = vk.vkGetBufferMemoryRequirements(device, buffer)
    table = vk.vkGetPhysicalDeviceMemoryProperties(gpu)
    visible = {
        index: kind.propertyFlags
        for index, kind in enumerate(table.memoryTypes[: table.memoryTypeCount])
        if needs.memoryTypeBits >> index & 1
        and kind.propertyFlags & vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
        and table.memoryHeaps[kind.heapIndex].size >= needs.size
    }
    best = max(visible, key=lambda index: visible[index] & vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
    info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=best)
    with owning(vk.vkAllocateMemory(device, info), vk.vkFreeMemory, device) as memory:
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        yield memory


@contextmanager
def mapping(device, memory, count):
    mapped = vk.vkMapMemory(device, memory, 0, vk.VK_WHOLE_SIZE, 0)
    try:
        yield np.frombuffer(mapped, np.int32, count)
    finally:
        vk.vkUnmapMemory(device, memory)


@contextmanager
def program(device, buffer):
    slot = vk.VkDescriptorSetLayoutBinding(0, KIND, 1, STAGE)
    room = vk.VkDescriptorPoolSize(KIND, 1)
    code = support.compile_shader("power.comp")
    with (
        new(device, "DescriptorSetLayout", pBindings=[slot]) as form,
        new(device, "DescriptorPool", maxSets=1, pPoolSizes=[room]) as pool,
        new(device, "PipelineLayout", pSetLayouts=[form]) as layout,
        new(device, "ShaderModule", codeSize=len(code), pCode=code) as module,
    ):
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[form])
        sets = vk.vkAllocateDescriptorSets(device, info)
        whole = vk.VkDescriptorBufferInfo(buffer, 0, vk.VK_WHOLE_SIZE)
        write = vk.VkWriteDescriptorSet(dstSet=sets[0], descriptorType=KIND, pBufferInfo=[whole])
        vk.vkUpdateDescriptorSets(device, pDescriptorWrites=[write])
        team = vk.VkSpecializationInfo(
            pMapEntries=[vk.VkSpecializationMapEntry(7, 0, 4)], pData=np.uint32([TEAM])
        )
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=STAGE, module=module, pName="main", pSpecializationInfo=team
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        (pipeline,) = vk.vkCreateComputePipelines(device, None, 1, [info])
        with owning(pipeline, vk.vkDestroyPipeline, device):
            yield pipeline, layout, sets


@contextmanager
def batch(device, family):
    timeline = vk.VkSemaphoreTypeCreateInfo(
        semaphoreType=vk.VK_SEMAPHORE_TYPE_TIMELINE, initialValue=4
    )
    with (
        new(device, "CommandPool", queueFamilyIndex=family) as pool,
        new(device, "Semaphore", pNext=timeline) as clock,
    ):
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        (cmd,) = vk.vkAllocateCommandBuffers(device, info)
        vk.vkBeginCommandBuffer(cmd, vk.VkCommandBufferBeginInfo())
        yield cmd
        vk.vkEndCommandBuffer(cmd)
        tick = vk.VkSemaphoreSubmitInfo(
            semaphore=clock, value=5, stageMask=vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT
        )
        info = vk.VkSubmitInfo2(
            pCommandBufferInfos=[vk.VkCommandBufferSubmitInfo(commandBuffer=cmd)],
            pSignalSemaphoreInfos=[tick],
        )
        vk.vkQueueSubmit2(vk.vkGetDeviceQueue(device, family, 0), 1, [info], None)
        goal = vk.VkSemaphoreWaitInfo(pSemaphores=[clock], pValues=[5])
        vk.vkWaitSemaphores(device, goal, 2**64 - 1)


def square(instance, count):
    gpu, family, limits = pick(instance)
    if 4 * count > min(limits.maxStorageBufferRange, 2**30):
        raise support.Failure("--count is too large for this device.")
    numbers = np.arange(count, dtype=np.int32) % 2001 - 1000
    usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    with (
        opened(gpu, family) as device,
        new(device, "Buffer", size=numbers.nbytes, usage=usage) as buffer,
        backing(gpu, device, buffer) as memory,
        mapping(device, memory, count) as cells,
        program(device, buffer) as (pipeline, layout, sets),
    ):
        everything = [vk.VkMappedMemoryRange(memory=memory, size=vk.VK_WHOLE_SIZE)]
        cells[:] = numbers
        vk.vkFlushMappedMemoryRanges(device, 1, everything)
        with batch(device, family) as cmd:
            point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
            vk.vkCmdBindPipeline(cmd, point, pipeline)
            vk.vkCmdBindDescriptorSets(cmd, point, layout, 0, pDescriptorSets=sets)
            vk.vkCmdDispatch(cmd, min(-(-count // TEAM), limits.maxComputeWorkGroupCount[0]), 1, 1)
            barrier = vk.VkMemoryBarrier2(
                srcStageMask=vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                srcAccessMask=vk.VK_ACCESS_2_MEMORY_WRITE_BIT,
                dstStageMask=vk.VK_PIPELINE_STAGE_2_HOST_BIT,
                dstAccessMask=vk.VK_ACCESS_2_MEMORY_READ_BIT,
            )
            vk.vkCmdPipelineBarrier2(cmd, vk.VkDependencyInfo(pMemoryBarriers=[barrier]))
        vk.vkInvalidateMappedMemoryRanges(device, 1, everything)
        squares = cells.copy()
    print(squares)
    if (squares != numbers**2).any():
        raise support.Failure("The GPU and NumPy disagree.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=support.positive, default=777)
    wanted = parser.parse_args().count
    with support.explain_failures(), vulkan() as instance:
        square(instance, wanted)
