"""Buffers, each with memory of its own."""

from vksteps import support
import vulkan as vk

ON_DEVICE = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
ON_HOST = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT


class Buffer:
    def __init__(self, gpu, size, usage, place):
        self.device, self.size = gpu.device, size
        self.handle = vk.vkCreateBuffer(gpu.device, vk.VkBufferCreateInfo(size=size, usage=usage))
        gpu.later(vk.vkDestroyBuffer, self.handle)
        needs = vk.vkGetBufferMemoryRequirements(gpu.device, self.handle)
        table = vk.vkGetPhysicalDeviceMemoryProperties(gpu.physical)
        for index, kind in enumerate(table.memoryTypes[: table.memoryTypeCount]):
            roomy = table.memoryHeaps[kind.heapIndex].size >= needs.size
            if needs.memoryTypeBits >> index & 1 and kind.propertyFlags & place == place and roomy:
                break
        else:
            raise support.Failure(f"No memory for {size} bytes.")
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
        self.memory = vk.vkAllocateMemory(gpu.device, info)
        gpu.later(vk.vkFreeMemory, self.memory)
        vk.vkBindBufferMemory(gpu.device, self.handle, self.memory, 0)

    def write(self, data):
        vk.vkMapMemory(self.device, self.memory, 0, self.size, 0)[:] = data
        vk.vkUnmapMemory(self.device, self.memory)

    def read(self):
        data = bytes(vk.vkMapMemory(self.device, self.memory, 0, self.size, 0))
        vk.vkUnmapMemory(self.device, self.memory)
        return data
