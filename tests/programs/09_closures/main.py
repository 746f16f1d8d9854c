"""Closures and no classes: a separate sampler, and vkCmdBlitImage2 in the upload's own commands."""

import argparse
from contextlib import ExitStack

import glfw
import numpy as np
import shapes
from vkbase.attachments import (
    BACKGROUND,
    DEPTH,
    DEPTH_TEST,
    choose_clear_color,
    choose_depth_format,
    reuse,
)
from vkbase.barriers import COLOR_WRITE, TRANSFER_READ, TRANSFER_WRITE, UNUSED, Use
from vkbase.camera import Orbit, follow_mouse, look_from, perspective
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.device import choose_device, create_device, find_flaw, find_queue_families
from vkbase.images import create_image, describe_copy, image_barrier
from vkbase.instance import create_instance
from vkbase.memory import create_buffer
from vkbase.offscreen import check_size, draw_offscreen
from vkbase.pipelines import create_pipeline_layout, create_shader_stage
from vkbase.swapchain import SRGB_FORMATS, choose_format
from vkbase.vertices import describe_attributes, upload
from vkbase.window import FRAMES_IN_FLIGHT, create_surface, create_window, run_window
from vksteps import support
import vulkan as vk

VERT, FRAG = vk.VK_SHADER_STAGE_VERTEX_BIT, vk.VK_SHADER_STAGE_FRAGMENT_BIT
GRAPHICS, RGB = vk.VK_PIPELINE_BIND_POINT_GRAPHICS, vk.VK_IMAGE_ASPECT_COLOR_BIT
VIEW_KINDS = [vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, vk.VK_DESCRIPTOR_TYPE_SAMPLER]
SKIN = vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE
LOOKED_UP = Use(
    vk.VK_PIPELINE_STAGE_2_FRAGMENT_SHADER_BIT,
    vk.VK_ACCESS_2_SHADER_READ_BIT,
    vk.VK_IMAGE_LAYOUT_READ_ONLY_OPTIMAL,
)


def load_skins(stack, gpu, pictures):
    """Upload every picture and make its levels, all in one submission."""

    def levels(first, count=1):
        return vk.VkImageSubresourceRange(RGB, first, count, 0, 1)

    def load(pixels):
        height, width, _ = pixels.shape
        count = int(np.log2(max(width, height))) + 1
        usage = vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        usage |= vk.VK_IMAGE_USAGE_SAMPLED_BIT
        format = vk.VK_FORMAT_R8G8B8A8_SRGB
        image = create_image(stack, gpu, (width, height), format, usage, levels(0, count))
        source = create_buffer(staging, gpu, pixels.nbytes, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
        source.data[:] = pixels.ravel()

        def layers(level):
            return vk.VkImageSubresourceLayers(RGB, level, 0, 1)

        def box(level):
            far = vk.VkOffset3D(max(width >> level, 1), max(height >> level, 1), 1)
            return [vk.VkOffset3D(0, 0, 0), far]

        image_barrier(cmd, image, UNUSED, TRANSFER_WRITE, levels(0, count))
        vk.vkCmdCopyBufferToImage(
            cmd, source.handle, image.handle, TRANSFER_WRITE.layout, 1, [describe_copy(image)]
        )
        for level in range(count - 1):
            image_barrier(cmd, image, TRANSFER_WRITE, TRANSFER_READ, levels(level))
            region = vk.VkImageBlit2(
                srcSubresource=layers(level),
                srcOffsets=box(level),
                dstSubresource=layers(level + 1),
                dstOffsets=box(level + 1),
            )
            blit = vk.VkBlitImageInfo2(
                srcImage=image.handle,
                srcImageLayout=TRANSFER_READ.layout,
                dstImage=image.handle,
                dstImageLayout=TRANSFER_WRITE.layout,
                pRegions=[region],
                filter=vk.VK_FILTER_LINEAR,
            )
            vk.vkCmdBlitImage2(cmd, blit)
            image_barrier(cmd, image, TRANSFER_READ, LOOKED_UP, levels(level))
        image_barrier(cmd, image, TRANSFER_WRITE, LOOKED_UP, levels(count - 1))
        return image

    with ExitStack() as staging, run_commands(gpu) as cmd:
        return [load(pixels) for pixels in pictures]


def make_sampler(stack, gpu, slanted):
    info = vk.VkSamplerCreateInfo(  # repeating is the default
        magFilter=vk.VK_FILTER_LINEAR,
        minFilter=vk.VK_FILTER_LINEAR,
        mipmapMode=vk.VK_SAMPLER_MIPMAP_MODE_LINEAR,
        anisotropyEnable=slanted,
        maxAnisotropy=gpu.limits.maxSamplerAnisotropy,
        maxLod=32,
    )
    sampler = vk.vkCreateSampler(gpu.device, info, None)
    stack.callback(vk.vkDestroySampler, gpu.device, sampler, None)
    return sampler


def make_pipeline(stack, gpu, layout, format):
    corner = np.dtype([("position", "f4", 3), ("pigment", "f4", 3), ("pin", "f4", 2)])
    copy = np.dtype([("turn_size", "f4", 2), ("tint", "f4", 3)])
    codes = {
        VERT: support.compile_shader("patio.vert"),
        FRAG: support.compile_shader("patio.frag", ENCODE=format not in SRGB_FORMATS),
    }
    info = vk.VkGraphicsPipelineCreateInfo(
        pNext=vk.VkPipelineRenderingCreateInfo(
            pColorAttachmentFormats=[format], depthAttachmentFormat=choose_depth_format(gpu)
        ),
        pStages=[create_shader_stage(stack, gpu, *each) for each in codes.items()],
        pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
            pVertexBindingDescriptions=[
                vk.VkVertexInputBindingDescription(0, 32, vk.VK_VERTEX_INPUT_RATE_VERTEX),
                vk.VkVertexInputBindingDescription(1, 20, vk.VK_VERTEX_INPUT_RATE_INSTANCE),
            ],
            pVertexAttributeDescriptions=describe_attributes(corner, 0, 0)
            + describe_attributes(copy, 1, 3),
        ),
        pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
            topology=vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        ),
        pViewportState=vk.VkPipelineViewportStateCreateInfo(viewportCount=1, scissorCount=1),
        pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
            cullMode=vk.VK_CULL_MODE_BACK_BIT, lineWidth=1
        ),
        pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
        pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.VK_COMPARE_OP_LESS
        ),
        pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
            pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
        ),
        pDynamicState=vk.VkPipelineDynamicStateCreateInfo(
            pDynamicStates=[vk.VK_DYNAMIC_STATE_VIEWPORT, vk.VK_DYNAMIC_STATE_SCISSOR]
        ),
        layout=layout,
    )
    pipeline = vk.vkCreateGraphicsPipelines(gpu.device, None, 1, [info], None)[0]
    stack.callback(vk.vkDestroyPipeline, gpu.device, pipeline, None)
    return pipeline


def opener(stack, gpu, format):
    """Return a function that begins rendering, with a depth image that fits."""
    sized, depth = stack.enter_context(ExitStack()), None

    def begin(cmd, target):
        nonlocal depth
        if not depth or depth.size != target.size:
            vk.vkDeviceWaitIdle(gpu.device)
            sized.close()
            usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
            depth = create_image(sized, gpu, target.size, choose_depth_format(gpu), usage, DEPTH)
        reuse(cmd, depth, DEPTH_TEST, DEPTH)

        def cleared(image, use, **value):
            return vk.VkRenderingAttachmentInfo(
                imageView=image.view,
                imageLayout=use.layout,
                loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
                clearValue=vk.VkClearValue(**value),
            )

        sky = vk.VkClearColorValue(float32=choose_clear_color(format))
        area = vk.VkRect2D(extent=vk.VkExtent2D(*target.size))
        info = vk.VkRenderingInfo(
            renderArea=area,
            layerCount=1,
            pColorAttachments=[cleared(target, COLOR_WRITE, color=sky)],
            pDepthAttachment=cleared(
                depth, DEPTH_TEST, depthStencil=vk.VkClearDepthStencilValue(1, 0)
            ),
        )
        vk.vkCmdBeginRendering(cmd, info)
        vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, 0, *target.size, 0, 1)])
        vk.vkCmdSetScissor(cmd, 0, 1, [area])

    return begin


def patio(stack, gpu, format, orbit, paving, slanted):
    view_layout = create_set_layout(stack, gpu, VIEW_KINDS, VERT | FRAG)
    skin_layout = create_set_layout(stack, gpu, [SKIN], FRAG)
    layout = create_pipeline_layout(
        stack,
        gpu,
        pSetLayouts=[view_layout, skin_layout],
        pPushConstantRanges=[vk.VkPushConstantRange(VERT, 0, 32)],
    )
    pipeline, sampler = make_pipeline(stack, gpu, layout, format), make_sampler(stack, gpu, slanted)

    def viewer():
        buffer = create_buffer(stack, gpu, 96, vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)
        own = create_set(stack, gpu, view_layout, VIEW_KINDS)
        write_set(
            gpu,
            own,
            0,
            VIEW_KINDS[0],
            pBufferInfo=[vk.VkDescriptorBufferInfo(buffer.handle, 0, 96)],
        )
        write_set(
            gpu, own, 1, VIEW_KINDS[1], pImageInfo=[vk.VkDescriptorImageInfo(sampler=sampler)]
        )

        def look(cmd, size):
            eye = orbit.find_eye()
            to_clip = perspective(size) @ look_from(eye)
            buffer.data.view("f4")[:] = *to_clip.T.flat, *eye, 1, *BACKGROUND, 1
            vk.vkCmdBindDescriptorSets(cmd, GRAPHICS, layout, 0, pDescriptorSets=[own])

        return look

    def thing(mesh, image, spots):
        vertices, copies, indices = mesh
        usage = vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
        buffers = [upload(stack, gpu, each.astype("f4"), usage) for each in (vertices, copies)]
        order = upload(stack, gpu, indices.astype("u2"), vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
        own = create_set(stack, gpu, skin_layout, [SKIN])
        info = vk.VkDescriptorImageInfo(imageView=image.view, imageLayout=LOOKED_UP.layout)
        write_set(gpu, own, 0, SKIN, pImageInfo=[info])

        def show(cmd):
            vk.vkCmdBindDescriptorSets(cmd, GRAPHICS, layout, 1, pDescriptorSets=[own])
            vk.vkCmdBindVertexBuffers(cmd, 0, 2, buffers, [0, 0])
            vk.vkCmdBindIndexBuffer(cmd, order, 0, vk.VK_INDEX_TYPE_UINT16)
            for x, z, size, dye in spots:
                spot = np.array([x, -0.35, z, size, *dye, 1], "f4")
                vk.vkCmdPushConstants(cmd, layout, VERT, 0, 32, spot)
                vk.vkCmdDrawIndexed(cmd, indices.size, len(copies), 0, 0, 0)

        return show

    tiles, veins = load_skins(stack, gpu, [paving, shapes.veins()])
    floor = thing(shapes.floor(tiles.size[0] / tiles.size[1]), tiles, [(0, 0, 1, (1, 1, 1))])
    flowers = thing(shapes.flower(), veins, shapes.FLOWERS)
    begin, looks = opener(stack, gpu, format), [viewer() for _ in range(FRAMES_IN_FLIGHT)]

    def draw(cmd, target, slot):
        begin(cmd, target)
        vk.vkCmdBindPipeline(cmd, GRAPHICS, pipeline)
        looks[slot](cmd, target.size)
        floor(cmd)
        flowers(cmd)
        vk.vkCmdEndRendering(cmd)

    return draw


def main(stack):
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=support.size, default=(640, 480))
    parser.add_argument("--frames", type=support.positive)
    parser.add_argument("--output", type=support.output_file)
    parser.add_argument("--view", type=int, nargs=2, default=(15, 24))
    parser.add_argument("--texture", type=support.input_file)
    args = parser.parse_args()
    window = None if args.output else create_window(stack, args.size)
    instance = create_instance(stack, glfw.get_required_instance_extensions() if window else [])
    surface = create_surface(stack, instance, window) if window else None
    needs = vk.VK_QUEUE_GRAPHICS_BIT, surface
    physical = choose_device(instance, "", lambda each: find_flaw(each, *needs))
    slanted = vk.vkGetPhysicalDeviceFeatures(physical).samplerAnisotropy
    old = vk.VkPhysicalDeviceFeatures2(
        features=vk.VkPhysicalDeviceFeatures(samplerAnisotropy=slanted)
    )
    features = vk.VkPhysicalDeviceVulkan13Features(
        pNext=old, synchronization2=True, dynamicRendering=True
    )
    family = find_queue_families(physical, *needs)[0]
    gpu = create_device(stack, physical, family, ["VK_KHR_swapchain"] if window else [], features)
    check_size(gpu, args.size)
    format = choose_format(gpu, surface) if window else vk.VK_FORMAT_R8G8B8A8_SRGB
    largest = gpu.limits.maxImageDimension2D
    paving = support.load_picture(args.texture, largest) if args.texture else shapes.tile()
    orbit = Orbit()
    orbit.turn(*args.view)
    draw = patio(stack, gpu, format, orbit, paving, slanted)
    if window:
        follow_mouse(window, orbit)
        run_window(gpu, window, surface, draw, args.frames)
    else:
        support.save_picture(args.output, draw_offscreen(stack, gpu, args.size, draw))


if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        main(stack)
