"""Dataclasses: one submit, a set for each pass, and images that stay in the general layout."""

import argparse
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from vksteps import support
import vulkan as vk

# isort: split
from machine import Machine

GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
WHOLE = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1)
COPY, SHADER = vk.VK_PIPELINE_STAGE_2_COPY_BIT, vk.VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT
LOADS, STORES = vk.VK_ACCESS_2_SHADER_STORAGE_READ_BIT, vk.VK_ACCESS_2_SHADER_STORAGE_WRITE_BIT


@dataclass
class Staging:
    machine: Machine
    shape: tuple
    usage: int

    def __post_init__(self):
        device, size = self.machine.device, int(np.prod(self.shape))
        self.handle = self.machine.make("Buffer", size=size, usage=self.usage)
        flags = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        memory = self.machine.allocate(vk.vkGetBufferMemoryRequirements(device, self.handle), flags)
        info = vk.VkBindBufferMemoryInfo(buffer=self.handle, memory=memory)
        vk.vkBindBufferMemory2(device, 1, [info])
        self.pixels = np.ndarray(self.shape, np.uint8, vk.vkMapMemory(device, memory, 0, size, 0))


@dataclass
class Canvas:
    machine: Machine
    extent: vk.VkExtent3D
    format: int
    usage: int = 0

    def __post_init__(self):
        machine = self.machine
        self.handle = machine.make(
            "Image",
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=self.format,
            extent=self.extent,
            mipLevels=1,
            arrayLayers=1,
            samples=1,
            usage=self.usage | vk.VK_IMAGE_USAGE_STORAGE_BIT,
        )
        needs = vk.vkGetImageMemoryRequirements(machine.device, self.handle)
        memory = machine.allocate(needs, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
        info = vk.VkBindImageMemoryInfo(image=self.handle, memory=memory)
        vk.vkBindImageMemory2(machine.device, 1, [info])
        self.view = machine.make(
            "ImageView",
            image=self.handle,
            viewType=vk.VK_IMAGE_VIEW_TYPE_2D,
            format=self.format,
            subresourceRange=WHOLE,
        )

    def prepare(self, cmd, stage, access):
        barrier = vk.VkImageMemoryBarrier2(
            dstStageMask=stage,
            dstAccessMask=access,
            newLayout=GENERAL,
            image=self.handle,
            subresourceRange=WHOLE,
        )
        vk.vkCmdPipelineBarrier2(cmd, vk.VkDependencyInfo(pImageMemoryBarriers=[barrier]))


@dataclass
class Pass:
    machine: Machine
    shader: str
    images: list[Canvas]

    def __post_init__(self):
        make, device = self.machine.make, self.machine.device
        kind, stage = vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, vk.VK_SHADER_STAGE_COMPUTE_BIT
        slots = [vk.VkDescriptorSetLayoutBinding(n, kind, 1, stage) for n in (0, 1)]
        form = make("DescriptorSetLayout", pBindings=slots)
        pool = make("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(kind, 2)])
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[form])
        self.sets = vk.vkAllocateDescriptorSets(device, info)
        writes = [
            vk.VkWriteDescriptorSet(
                dstSet=self.sets[0],
                dstBinding=n,
                descriptorType=kind,
                pImageInfo=[vk.VkDescriptorImageInfo(None, image.view, GENERAL)],
            )
            for n, image in enumerate(self.images)
        ]
        vk.vkUpdateDescriptorSets(device, pDescriptorWrites=writes)
        self.layout = make("PipelineLayout", pSetLayouts=[form])
        code = support.compile_shader(self.shader)
        module = make("ShaderModule", codeSize=len(code), pCode=code)
        info = vk.VkComputePipelineCreateInfo(
            stage=vk.VkPipelineShaderStageCreateInfo(stage=stage, module=module, pName="main"),
            layout=self.layout,
        )
        (self.pipeline,) = vk.vkCreateComputePipelines(device, None, 1, [info])
        self.machine.stack.callback(vk.vkDestroyPipeline, device, self.pipeline)

    def record(self, cmd):
        point, extent = vk.VK_PIPELINE_BIND_POINT_COMPUTE, self.images[0].extent
        vk.vkCmdBindPipeline(cmd, point, self.pipeline)
        vk.vkCmdBindDescriptorSets(cmd, point, self.layout, 0, pDescriptorSets=self.sets)
        vk.vkCmdDispatch(cmd, (extent.width + 15) // 16, (extent.height + 3) // 4, 1)


def order(cmd, stage, access, next_stage, next_access):
    barrier = vk.VkMemoryBarrier2(
        srcStageMask=stage, srcAccessMask=access, dstStageMask=next_stage, dstAccessMask=next_access
    )
    vk.vkCmdPipelineBarrier2(cmd, vk.VkDependencyInfo(pMemoryBarriers=[barrier]))


def outline(machine, pixels):
    extent = vk.VkExtent3D(pixels.shape[1], pixels.shape[0], 1)
    inbound = Staging(machine, pixels.shape, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
    outbound = Staging(machine, pixels.shape, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)
    both_ways = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
    photo = Canvas(machine, extent, vk.VK_FORMAT_R8G8B8A8_UNORM, both_ways)
    luma = Canvas(machine, extent, vk.VK_FORMAT_R32_SFLOAT)
    measure = Pass(machine, "luma.comp", [photo, luma])
    ink = Pass(machine, "ink.comp", [luma, photo])
    inbound.pixels[...] = pixels

    pool, fence = (
        machine.make("CommandPool", queueFamilyIndex=machine.family),
        machine.make("Fence"),
    )
    info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    (cmd,) = vk.vkAllocateCommandBuffers(machine.device, info)
    layers = vk.VkImageSubresourceLayers(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1)
    regions = [vk.VkBufferImageCopy2(imageSubresource=layers, imageExtent=extent)]
    upload = vk.VkCopyBufferToImageInfo2(
        srcBuffer=inbound.handle, dstImage=photo.handle, dstImageLayout=GENERAL, pRegions=regions
    )
    download = vk.VkCopyImageToBufferInfo2(
        srcImage=photo.handle, srcImageLayout=GENERAL, dstBuffer=outbound.handle, pRegions=regions
    )
    written = vk.VK_ACCESS_2_TRANSFER_WRITE_BIT
    vk.vkBeginCommandBuffer(cmd, vk.VkCommandBufferBeginInfo())
    photo.prepare(cmd, COPY, written)
    luma.prepare(cmd, SHADER, STORES)
    vk.vkCmdCopyBufferToImage2(cmd, upload)
    order(cmd, COPY, written, SHADER, LOADS | STORES)
    measure.record(cmd)
    order(cmd, SHADER, STORES, SHADER, LOADS)
    ink.record(cmd)
    order(cmd, SHADER, STORES, COPY, vk.VK_ACCESS_2_TRANSFER_READ_BIT)
    vk.vkCmdCopyImageToBuffer2(cmd, download)
    order(cmd, COPY, written, vk.VK_PIPELINE_STAGE_2_HOST_BIT, vk.VK_ACCESS_2_HOST_READ_BIT)
    vk.vkEndCommandBuffer(cmd)

    machine.stack.callback(vk.vkDeviceWaitIdle, machine.device)
    info = vk.VkSubmitInfo2(pCommandBufferInfos=[vk.VkCommandBufferSubmitInfo(commandBuffer=cmd)])
    vk.vkQueueSubmit2(vk.vkGetDeviceQueue(machine.device, machine.family, 0), 1, [info], fence)
    vk.vkWaitForFences(machine.device, 1, [fence], True, 60 * 10**9)
    return outbound.pixels.copy()


def rings():
    y, x = np.mgrid[:150, :210]
    band = np.hypot(x - 80, y - 60) // 17
    return np.dstack([band * 29 % 256, x, 250 - y, np.full_like(x, 255)]).astype(np.uint8)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=support.input_file)
    parser.add_argument("--output", type=support.output_file)
    args = parser.parse_args()
    with ExitStack() as stack:
        machine = Machine.open(stack, vk.VK_QUEUE_COMPUTE_BIT, synchronization2=True)
        side = machine.limits.maxImageDimension2D
        result = outline(machine, support.load_picture(args.input, side) if args.input else rings())
    support.save_picture(args.output or support.spare_name("inked.png"), result)


if __name__ == "__main__":
    with support.explain_failures():
        main()
