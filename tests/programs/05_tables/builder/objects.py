"""Objects and commands, each from a row of a table."""

import vulkan as vk

from . import startup

MAPPABLE = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
MEMORY = {"Buffer": MAPPABLE, "Image": vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}


def struct(name, **fields):
    return getattr(vk, f"Vk{name}")(**fields)


class Builder(dict):
    def __init__(self, stack):
        self.stack, self.memory = stack, {}
        self.gpu, self.family, self.device = startup.device(stack)

    def build(self, table):
        for name, (kind, fields) in table.items():
            info = struct(f"{kind}CreateInfo", **fields)
            if kind == "GraphicsPipeline":
                (self[name],) = vk.vkCreateGraphicsPipelines(self.device, None, 1, [info])
            else:
                self[name] = getattr(vk, f"vkCreate{kind}")(self.device, info)
            destroy = getattr(vk, "vkDestroy" + kind.removeprefix("Graphics"))
            self.stack.callback(destroy, self.device, self[name])
            if kind in MEMORY:
                self.back(name, kind)

    def back(self, name, kind):
        needs = getattr(vk, f"vkGet{kind}MemoryRequirements")(self.device, self[name])
        types = vk.vkGetPhysicalDeviceMemoryProperties(self.gpu).memoryTypes
        index = next(
            n
            for n, each in enumerate(types)
            if needs.memoryTypeBits >> n & 1 and each.propertyFlags & MEMORY[kind] == MEMORY[kind]
        )
        info = struct("MemoryAllocateInfo", allocationSize=needs.size, memoryTypeIndex=index)
        self.memory[name] = vk.vkAllocateMemory(self.device, info)
        self.stack.callback(vk.vkFreeMemory, self.device, self.memory[name])
        getattr(vk, f"vkBind{kind}Memory")(self.device, self[name], self.memory[name], 0)

    def map(self, name, size):
        return vk.vkMapMemory(self.device, self.memory[name], 0, size, 0)

    def play(self, script):
        self.build({"pool": ("CommandPool", {"queueFamilyIndex": self.family})})
        info = struct("CommandBufferAllocateInfo", commandPool=self["pool"], commandBufferCount=1)
        (cmd,) = vk.vkAllocateCommandBuffers(self.device, info)
        vk.vkBeginCommandBuffer(cmd, struct("CommandBufferBeginInfo"))
        for name, *arguments in script:
            getattr(vk, f"vkCmd{name}")(cmd, *arguments)
        vk.vkEndCommandBuffer(cmd)
        entry = struct("CommandBufferSubmitInfo", commandBuffer=cmd)
        queue = vk.vkGetDeviceQueue(self.device, self.family, 0)
        vk.vkQueueSubmit2(queue, 1, [struct("SubmitInfo2", pCommandBufferInfos=[entry])], None)
        vk.vkDeviceWaitIdle(self.device)
