"""Render pass: a framebuffer, a static viewport, a list of pulled vertices, and a BGRA image."""

import argparse
from contextlib import ExitStack

import numpy as np
from vksteps import support
import vulkan as vk

# isort: split
from machine import Machine

FORMAT = vk.VK_FORMAT_B8G8R8A8_SRGB
GRAPHICS = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
STORAGE = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
# x, y, two floats of padding, and the colour
WHITE = -0.8, 0.8, 0, 0, 1, 1, 1, 1
RED = 0.8, 0.8, 0, 0, 1, 0, 0, 1
GREEN = -0.8, -0.8, 0, 0, 0, 1, 0, 1
BLUE = 0.8, -0.8, 0, 0, 0, 0, 1, 1
TRIANGLES = np.float32([WHITE, RED, GREEN, GREEN, RED, BLUE])


def host_buffer(gpu, size, usage):
    buffer = gpu.make("Buffer", size=size, usage=usage)
    flags = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
    memory = gpu.allocate(vk.vkGetBufferMemoryRequirements(gpu.device, buffer), flags)
    vk.vkBindBufferMemory(gpu.device, buffer, memory, 0)
    return buffer, vk.vkMapMemory(gpu.device, memory, 0, size, 0)


def make_render_pass(gpu):
    attachment = vk.VkAttachmentDescription(
        format=FORMAT,
        samples=vk.VK_SAMPLE_COUNT_1_BIT,
        loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
        storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
        stencilLoadOp=vk.VK_ATTACHMENT_LOAD_OP_DONT_CARE,
        stencilStoreOp=vk.VK_ATTACHMENT_STORE_OP_DONT_CARE,
        initialLayout=vk.VK_IMAGE_LAYOUT_UNDEFINED,
        finalLayout=vk.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
    )
    use = vk.VkAttachmentReference(0, vk.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL)
    subpass = vk.VkSubpassDescription(pipelineBindPoint=GRAPHICS, pColorAttachments=[use])
    leaving = vk.VkSubpassDependency(
        srcSubpass=0,
        dstSubpass=vk.VK_SUBPASS_EXTERNAL,
        srcStageMask=vk.VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
        srcAccessMask=vk.VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
        dstStageMask=vk.VK_PIPELINE_STAGE_TRANSFER_BIT,
        dstAccessMask=vk.VK_ACCESS_TRANSFER_READ_BIT,
    )
    return gpu.make(
        "RenderPass", pAttachments=[attachment], pSubpasses=[subpass], pDependencies=[leaving]
    )


def make_target(gpu, render_pass, width, height):
    image = gpu.make(
        "Image",
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=FORMAT,
        extent=vk.VkExtent3D(width, height, 1),
        mipLevels=1,
        arrayLayers=1,
        samples=vk.VK_SAMPLE_COUNT_1_BIT,
        usage=vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT,
    )
    needs = vk.vkGetImageMemoryRequirements(gpu.device, image)
    memory = gpu.allocate(needs, vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
    vk.vkBindImageMemory(gpu.device, image, memory, 0)
    view = gpu.make(
        "ImageView",
        image=image,
        viewType=vk.VK_IMAGE_VIEW_TYPE_2D,
        format=FORMAT,
        subresourceRange=vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1),
    )
    size = {"width": width, "height": height, "layers": 1}
    return image, gpu.make("Framebuffer", renderPass=render_pass, pAttachments=[view], **size)


def make_vertex_set(gpu):
    buffer, mapped = host_buffer(gpu, TRIANGLES.nbytes, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
    mapped[:] = TRIANGLES.tobytes()
    slot = vk.VkDescriptorSetLayoutBinding(0, STORAGE, 1, vk.VK_SHADER_STAGE_VERTEX_BIT)
    form = gpu.make("DescriptorSetLayout", pBindings=[slot])
    pool = gpu.make("DescriptorPool", maxSets=1, pPoolSizes=[vk.VkDescriptorPoolSize(STORAGE, 1)])
    info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[form])
    sets = vk.vkAllocateDescriptorSets(gpu.device, info)
    whole = vk.VkDescriptorBufferInfo(buffer, 0, vk.VK_WHOLE_SIZE)
    write = vk.VkWriteDescriptorSet(dstSet=sets[0], descriptorType=STORAGE, pBufferInfo=[whole])
    vk.vkUpdateDescriptorSets(gpu.device, pDescriptorWrites=[write])
    return gpu.make("PipelineLayout", pSetLayouts=[form]), sets


def make_pipeline(gpu, layout, render_pass, area):
    def stage(bit, name):
        code = support.compile_shader(name)
        module = gpu.make("ShaderModule", codeSize=len(code), pCode=code)
        return vk.VkPipelineShaderStageCreateInfo(stage=bit, module=module, pName="main")

    viewport = vk.VkViewport(0, 0, area.extent.width, area.extent.height, 0, 1)
    info = vk.VkGraphicsPipelineCreateInfo(
        pStages=[
            stage(vk.VK_SHADER_STAGE_VERTEX_BIT, "pull.vert"),
            stage(vk.VK_SHADER_STAGE_FRAGMENT_BIT, "tint.frag"),
        ],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(
            pViewports=[viewport], pScissors=[area]
        ),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
            cullMode=vk.VK_CULL_MODE_BACK_BIT, lineWidth=1
        ),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=0xF)]
        ),
        layout=layout,
        renderPass=render_pass,
    )
    (pipeline,) = vk.vkCreateGraphicsPipelines(gpu.device, None, 1, [info])
    gpu.stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline)
    return pipeline


def render(gpu, width, height):
    limits = gpu.limits
    side = min(limits.maxImageDimension2D, limits.maxFramebufferWidth, limits.maxFramebufferHeight)
    if max(width, height) > side:
        raise support.Failure(f"This device draws at most {side} pixels a side.")
    area = vk.VkRect2D(extent=vk.VkExtent2D(width, height))
    render_pass = make_render_pass(gpu)
    image, framebuffer = make_target(gpu, render_pass, width, height)
    layout, sets = make_vertex_set(gpu)
    pipeline = make_pipeline(gpu, layout, render_pass, area)
    readback, mapped = host_buffer(gpu, 4 * width * height, vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT)

    pool, fence = gpu.make("CommandPool", queueFamilyIndex=gpu.family), gpu.make("Fence")
    info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    (cmd,) = vk.vkAllocateCommandBuffers(gpu.device, info)
    vk.vkBeginCommandBuffer(cmd, vk.VkCommandBufferBeginInfo())
    black = vk.VkClearValue(color=vk.VkClearColorValue(float32=[0, 0, 0, 1]))
    begin = vk.VkRenderPassBeginInfo(
        renderPass=render_pass, framebuffer=framebuffer, renderArea=area, pClearValues=[black]
    )
    vk.vkCmdBeginRenderPass(cmd, begin, vk.VK_SUBPASS_CONTENTS_INLINE)
    vk.vkCmdBindPipeline(cmd, GRAPHICS, pipeline)
    vk.vkCmdBindDescriptorSets(cmd, GRAPHICS, layout, 0, pDescriptorSets=sets)
    vk.vkCmdDraw(cmd, len(TRIANGLES), 1, 0, 0)
    vk.vkCmdEndRenderPass(cmd)
    region = vk.VkBufferImageCopy(
        imageSubresource=vk.VkImageSubresourceLayers(vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1),
        imageExtent=vk.VkExtent3D(width, height, 1),
    )
    source = vk.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
    vk.vkCmdCopyImageToBuffer(cmd, image, source, readback, 1, [region])
    arrival = vk.VkMemoryBarrier(
        srcAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT
    )
    stages = vk.VK_PIPELINE_STAGE_TRANSFER_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT
    vk.vkCmdPipelineBarrier(cmd, *stages, 0, pMemoryBarriers=[arrival])
    vk.vkEndCommandBuffer(cmd)

    gpu.stack.callback(vk.vkDeviceWaitIdle, gpu.device)
    queue = vk.vkGetDeviceQueue(gpu.device, gpu.family, 0)
    vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[cmd])], fence)
    vk.vkWaitForFences(gpu.device, 1, [fence], True, 60 * 10**9)
    bgra = np.frombuffer(mapped, np.uint8).reshape(height, width, 4)
    return np.ascontiguousarray(bgra[..., [2, 1, 0, 3]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=support.size, default=(640, 480))
    parser.add_argument("--output", type=support.output_file)
    args = parser.parse_args()
    with support.explain_failures(), ExitStack() as stack:
        pixels = render(Machine.open(stack, vk.VK_QUEUE_GRAPHICS_BIT), *args.size)
        support.save_picture(args.output or support.spare_name("classic.png"), pixels)
