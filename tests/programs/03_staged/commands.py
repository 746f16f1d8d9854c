"""Recording and submitting, with the functions of Vulkan 1.0."""

import vulkan as vk


def execute(gpu, record):
    info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=gpu.family)
    pool = vk.vkCreateCommandPool(gpu.device, info)
    gpu.later(vk.vkDestroyCommandPool, pool)
    info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    (cmd,) = vk.vkAllocateCommandBuffers(gpu.device, info)
    once = vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
    vk.vkBeginCommandBuffer(cmd, vk.VkCommandBufferBeginInfo(flags=once))
    record(cmd)
    vk.vkEndCommandBuffer(cmd)
    vk.vkQueueSubmit(gpu.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[cmd])], None)
    vk.vkQueueWaitIdle(gpu.queue)


def copy(cmd, source, target):
    vk.vkCmdCopyBuffer(cmd, source.handle, target.handle, 1, [vk.VkBufferCopy(0, 0, source.size)])


def barrier(cmd, buffer, earlier, later):
    info = vk.VkBufferMemoryBarrier(
        srcAccessMask=earlier[1],
        dstAccessMask=later[1],
        srcQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
        dstQueueFamilyIndex=vk.VK_QUEUE_FAMILY_IGNORED,
        buffer=buffer.handle,
        size=vk.VK_WHOLE_SIZE,
    )
    vk.vkCmdPipelineBarrier(cmd, earlier[0], later[0], 0, 0, None, 1, [info], 0, None)
