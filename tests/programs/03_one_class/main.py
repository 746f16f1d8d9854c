"""One class: no options, float32 numbers, workgroups of 256, and counts written out as in C."""

import os

import numpy as np
from vksteps import support
import vulkan as vk

STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
COMPUTE = vk.VK_PIPELINE_BIND_POINT_COMPUTE


class Squarer:
    def __init__(self):
        self.undo = []

    def close(self):
        while self.undo:
            function, *arguments = self.undo.pop()
            function(*arguments, None)

    def own(self, destroy, handle):
        self.undo.append((destroy, self.device, handle))
        return handle

    def hear(self, severity, kinds, data, user):
        support.report_problem(vk.ffi.string(data.pMessage).decode(errors="replace"))
        return vk.VK_FALSE

    def init_instance(self):
        layers, names, flags, chain = [], [], 0, None
        for each in vk.vkEnumerateInstanceExtensionProperties(None):
            if each.extensionName == "VK_KHR_portability_enumeration":
                names.append(each.extensionName)
                flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        for each in vk.vkEnumerateInstanceLayerProperties():
            if each.layerName == "VK_LAYER_KHRONOS_validation":
                layers = [each.layerName]
        if layers:
            os.environ["VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC"] = "1"
            names += ["VK_EXT_debug_utils", "VK_EXT_validation_features"]
            ear = vk.VkDebugUtilsMessengerCreateInfoEXT(
                messageSeverity=0x1100, messageType=0x2, pfnUserCallback=self.hear
            )
            sync = vk.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
            chain = vk.VkValidationFeaturesEXT(
                pNext=ear, enabledValidationFeatureCount=1, pEnabledValidationFeatures=[sync]
            )
        info = vk.VkInstanceCreateInfo(
            pNext=chain,
            flags=flags,
            pApplicationInfo=vk.VkApplicationInfo(apiVersion=vk.VK_API_VERSION_1_3),
            enabledLayerCount=len(layers),
            ppEnabledLayerNames=layers,
            enabledExtensionCount=len(names),
            ppEnabledExtensionNames=names,
        )
        self.instance = vk.vkCreateInstance(info, None)
        self.undo.append((vk.vkDestroyInstance, self.instance))
        if layers:
            create = vk.vkGetInstanceProcAddr(self.instance, "vkCreateDebugUtilsMessengerEXT")
            destroy = vk.vkGetInstanceProcAddr(self.instance, "vkDestroyDebugUtilsMessengerEXT")
            self.undo.append((destroy, self.instance, create(self.instance, ear, None)))

    def init_device(self):
        found = []
        for gpu in vk.vkEnumeratePhysicalDevices(self.instance):
            facts = vk.vkGetPhysicalDeviceProperties(gpu)
            for i, family in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(gpu)):
                computes = family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
                if computes and facts.apiVersion >= vk.VK_API_VERSION_1_3:
                    found.append(([2, 1, 3, 4, 0].index(facts.deviceType), gpu, i, facts.limits))
        if not found:
            raise support.Failure("No Vulkan 1.3 device can compute.")
        _, self.gpu, self.family, limits = min(found, key=lambda row: row[0])
        # Only 128 are promised.
        self.width = min(
            256, limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]
        )
        offered = [e.extensionName for e in vk.vkEnumerateDeviceExtensionProperties(self.gpu, None)]
        names = [name for name in offered if name == "VK_KHR_portability_subset"]
        queue = vk.VkDeviceQueueCreateInfo(
            queueFamilyIndex=self.family, queueCount=1, pQueuePriorities=[1.0]
        )
        info = vk.VkDeviceCreateInfo(
            pNext=vk.VkPhysicalDeviceVulkan13Features(synchronization2=vk.VK_TRUE),
            queueCreateInfoCount=1,
            pQueueCreateInfos=[queue],
            enabledExtensionCount=len(names),
            ppEnabledExtensionNames=names,
        )
        self.device = vk.vkCreateDevice(self.gpu, info, None)
        self.undo.append((vk.vkDestroyDevice, self.device))
        self.queue = vk.vkGetDeviceQueue(self.device, self.family, 0)

    def init_buffer(self, numbers):
        device, self.size = self.device, numbers.nbytes
        info = vk.VkBufferCreateInfo(size=self.size, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        self.buffer = self.own(vk.vkDestroyBuffer, vk.vkCreateBuffer(device, info, None))
        needs = vk.vkGetBufferMemoryRequirements(device, self.buffer)
        table = vk.vkGetPhysicalDeviceMemoryProperties(self.gpu)
        want = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        for i in range(table.memoryTypeCount):
            if needs.memoryTypeBits >> i & 1 and table.memoryTypes[i].propertyFlags & want == want:
                break
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=i)
        memory = self.own(vk.vkFreeMemory, vk.vkAllocateMemory(device, info, None))
        vk.vkBindBufferMemory(device, self.buffer, memory, 0)
        self.mapped = vk.vkMapMemory(device, memory, 0, self.size, 0)
        vk.ffi.memmove(self.mapped, numbers, self.size)

    def init_pipeline(self):
        device, stage = self.device, vk.VK_SHADER_STAGE_COMPUTE_BIT
        slot = vk.VkDescriptorSetLayoutBinding(3, STORAGE, 1, stage)
        info = vk.VkDescriptorSetLayoutCreateInfo(bindingCount=1, pBindings=[slot])
        form = vk.vkCreateDescriptorSetLayout(device, info, None)
        self.own(vk.vkDestroyDescriptorSetLayout, form)
        room = vk.VkDescriptorPoolSize(STORAGE, 1)
        info = vk.VkDescriptorPoolCreateInfo(maxSets=1, poolSizeCount=1, pPoolSizes=[room])
        pool = self.own(vk.vkDestroyDescriptorPool, vk.vkCreateDescriptorPool(device, info, None))
        info = vk.VkDescriptorSetAllocateInfo(
            descriptorPool=pool, descriptorSetCount=1, pSetLayouts=[form]
        )
        self.sets = vk.vkAllocateDescriptorSets(device, info)
        write = vk.VkWriteDescriptorSet(
            dstSet=self.sets[0],
            dstBinding=3,
            descriptorCount=1,
            descriptorType=STORAGE,
            pBufferInfo=[vk.VkDescriptorBufferInfo(self.buffer, 0, self.size)],
        )
        vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)
        info = vk.VkPipelineLayoutCreateInfo(setLayoutCount=1, pSetLayouts=[form])
        self.layout = vk.vkCreatePipelineLayout(device, info, None)
        self.own(vk.vkDestroyPipelineLayout, self.layout)
        code = support.compile_shader("floats.comp", WIDTH=self.width)
        info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
        module = self.own(vk.vkDestroyShaderModule, vk.vkCreateShaderModule(device, info, None))
        info = vk.VkComputePipelineCreateInfo(
            stage=vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName="main"),
            layout=self.layout,
        )
        self.pipeline = vk.vkCreateComputePipelines(device, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        self.own(vk.vkDestroyPipeline, self.pipeline)

    def compute(self, count):
        device = self.device
        info = vk.VkCommandPoolCreateInfo(queueFamilyIndex=self.family)
        pool = self.own(vk.vkDestroyCommandPool, vk.vkCreateCommandPool(device, info, None))
        fence = self.own(vk.vkDestroyFence, vk.vkCreateFence(device, vk.VkFenceCreateInfo(), None))
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        cmd = vk.vkAllocateCommandBuffers(device, info)[0]
        vk.vkBeginCommandBuffer(cmd, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(cmd, COMPUTE, self.pipeline)
        vk.vkCmdBindDescriptorSets(cmd, COMPUTE, self.layout, 0, 1, self.sets, 0, None)
        vk.vkCmdDispatch(cmd, (count + self.width - 1) // self.width, 1, 1)
        barrier = vk.VkBufferMemoryBarrier2(
            srcStageMask=vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT,
            srcAccessMask=vk.VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT,
            dstStageMask=vk.VK_PIPELINE_STAGE_2_HOST_BIT,
            dstAccessMask=vk.VK_ACCESS_2_HOST_READ_BIT,
            buffer=self.buffer,
            size=self.size,
        )
        info = vk.VkDependencyInfo(bufferMemoryBarrierCount=1, pBufferMemoryBarriers=[barrier])
        vk.vkCmdPipelineBarrier2(cmd, info)
        vk.vkEndCommandBuffer(cmd)
        batch = vk.VkSubmitInfo2(
            commandBufferInfoCount=1,
            pCommandBufferInfos=[vk.VkCommandBufferSubmitInfo(commandBuffer=cmd)],
        )
        try:
            vk.vkQueueSubmit2(self.queue, 1, [batch], fence)
            vk.vkWaitForFences(device, 1, [fence], vk.VK_TRUE, 2**64 - 1)
        except KeyboardInterrupt:
            vk.vkDeviceWaitIdle(device)
            raise
        return np.frombuffer(self.mapped, np.float32).copy()

    def run(self):
        numbers = np.linspace(-7.5, 12.25, 3000, dtype=np.float32)
        try:
            self.init_instance()
            self.init_device()
            self.init_buffer(numbers)
            self.init_pipeline()
            squares = self.compute(len(numbers))
        finally:
            self.close()
        print(squares)
        np.testing.assert_allclose(squares, numbers**2, rtol=1e-6)


if __name__ == "__main__":
    with support.explain_failures():
        Squarer().run()
