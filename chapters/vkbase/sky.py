"""The sky's panorama, its prefiltered cube map and its table (chapter 19)."""

from contextlib import ExitStack

import numpy as np
from vkbase.barriers import COMPUTE_WRITE, UNUSED, Use
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, create_sets, write_set
from vkbase.device import Gpu
from vkbase.images import COLOR, Image, create_image, image_barrier
from vkbase.memory import allocate_memory
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout
from vkbase.textures import SAMPLED, TEXTURE, create_texture
from vksteps import support
from vksteps.support import skies
import vulkan as vk

LIGHT_FORMAT = vk.VK_FORMAT_R16G16B16A16_SFLOAT  # every device can filter, blit and store it
SKY_READ = Use(SAMPLED.stage | COMPUTE_WRITE.stage, SAMPLED.access, SAMPLED.layout)
COMPUTED = vk.VK_IMAGE_USAGE_STORAGE_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT


def cube_levels(first: int, count: int) -> vk.VkImageSubresourceRange:
    return vk.VkImageSubresourceRange(COLOR.aspectMask, first, count, layerCount=6)


def create_cube_view(
    stack: ExitStack, gpu: Gpu, image: vk.VkImage, part: vk.VkImageSubresourceRange
) -> vk.VkImageView:
    info = vk.VkImageViewCreateInfo(
        image=image, viewType=vk.VK_IMAGE_VIEW_TYPE_CUBE, format=LIGHT_FORMAT, subresourceRange=part
    )
    view = vk.vkCreateImageView(gpu.device, info, None)
    stack.callback(vk.vkDestroyImageView, gpu.device, view, None)
    return view


def create_cube(stack: ExitStack, gpu: Gpu, side: int, levels: int) -> Image:
    info = vk.VkImageCreateInfo(
        flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=LIGHT_FORMAT,
        extent=vk.VkExtent3D(side, side, 1),
        mipLevels=levels,
        arrayLayers=6,
        samples=vk.VK_SAMPLE_COUNT_1_BIT,
        usage=COMPUTED,
    )
    image = vk.vkCreateImage(gpu.device, info, None)
    stack.callback(vk.vkDestroyImage, gpu.device, image, None)
    needs = vk.vkGetImageMemoryRequirements(gpu.device, image)
    memory = allocate_memory(stack, gpu, needs, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
    vk.vkBindImageMemory(gpu.device, image, memory, memoryOffset=0)
    return Image(image, create_cube_view(stack, gpu, image, cube_levels(0, levels)), (side, side))


def compute_levels(
    gpu: Gpu,
    shader: str,
    image: Image,
    views: list[vk.VkImageView],
    layers: int,
    panorama: vk.VkDescriptorImageInfo,
) -> None:
    """Run a compute shader for each texel of a square image, which has a view for each level."""
    whole = vk.VkImageSubresourceRange(COLOR.aspectMask, levelCount=len(views), layerCount=layers)
    kinds = [vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, TEXTURE]
    stage, compute = vk.VK_SHADER_STAGE_COMPUTE_BIT, vk.VK_PIPELINE_BIND_POINT_COMPUTE
    with ExitStack() as stack:
        set_layout = create_set_layout(stack, gpu, kinds, stage)
        sets = create_sets(stack, gpu, set_layout, kinds, len(views))
        ranges = [vk.VkPushConstantRange(stageFlags=stage, size=4)]
        layout = create_pipeline_layout(
            stack, gpu, pSetLayouts=[set_layout], pPushConstantRanges=ranges
        )
        pipeline = create_compute_pipeline(stack, gpu, layout, support.compile_shader(shader))
        roughness = np.linspace(0, 1, len(views), dtype=np.float32)
        with run_commands(gpu) as commands:
            image_barrier(commands, image, UNUSED, COMPUTE_WRITE, whole)
            vk.vkCmdBindPipeline(commands, compute, pipeline)
            for level, (view, descriptors) in enumerate(zip(views, sets, strict=True)):
                target = vk.VkDescriptorImageInfo(imageView=view, imageLayout=COMPUTE_WRITE.layout)
                write_set(gpu, descriptors, 0, kinds[0], pImageInfo=[target])
                write_set(gpu, descriptors, 1, kinds[1], pImageInfo=[panorama])
                vk.vkCmdBindDescriptorSets(
                    commands, compute, layout, firstSet=0, pDescriptorSets=[descriptors]
                )
                vk.vkCmdPushConstants(commands, layout, stage, offset=0, pValues=roughness[[level]])
                groups = (image.size[0] >> level) // 8  # each side is a multiple of 8
                vk.vkCmdDispatch(commands, groups, groups, layers)
            image_barrier(commands, image, COMPUTE_WRITE, SAMPLED, whole)


def create_sky_sampler(stack: ExitStack, gpu: Gpu) -> vk.VkSampler:
    info = vk.VkSamplerCreateInfo(
        magFilter=vk.VK_FILTER_LINEAR,
        minFilter=vk.VK_FILTER_LINEAR,
        mipmapMode=vk.VK_SAMPLER_MIPMAP_MODE_LINEAR,
        addressModeU=vk.VK_SAMPLER_ADDRESS_MODE_REPEAT,  # round the horizon
        addressModeV=vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,  # but not from pole to pole
        maxLod=vk.VK_LOD_CLAMP_NONE,
    )
    sampler = vk.vkCreateSampler(gpu.device, info, None)
    stack.callback(vk.vkDestroySampler, gpu.device, sampler, None)
    return sampler


def create_sky_set(
    stack: ExitStack, gpu: Gpu, sky: skies.Sky
) -> tuple[vk.VkDescriptorSetLayout, vk.VkDescriptorSet]:
    sampler = create_sky_sampler(stack, gpu)
    panorama = create_texture(
        stack, gpu, sky.pixels.view(np.uint8), format=LIGHT_FORMAT, after=SKY_READ
    )
    infos = [vk.VkDescriptorImageInfo(sampler, panorama.view, SAMPLED.layout)]
    side = min(panorama.size[1] // 2, 256)  # a face spans half the panorama's height
    levels = side.bit_length() - 3  # the last has 8 texels a side
    cube = create_cube(stack, gpu, side, levels)
    views = [create_cube_view(stack, gpu, cube.handle, cube_levels(i, 1)) for i in range(levels)]
    compute_levels(gpu, "prefilter.comp", cube, views, layers=6, panorama=infos[0])
    infos.append(vk.VkDescriptorImageInfo(sampler, cube.view, SAMPLED.layout))
    table = create_image(stack, gpu, (32, 32), LIGHT_FORMAT, COMPUTED)
    compute_levels(gpu, "table.comp", table, [table.view], layers=1, panorama=infos[0])
    infos.append(vk.VkDescriptorImageInfo(sampler, table.view, SAMPLED.layout))
    kinds = [TEXTURE] * len(infos)
    set_layout = create_set_layout(stack, gpu, kinds, vk.VK_SHADER_STAGE_FRAGMENT_BIT)
    descriptors = create_set(stack, gpu, set_layout, kinds)
    for binding, info in enumerate(infos):
        write_set(gpu, descriptors, binding, TEXTURE, pImageInfo=[info])
    return set_layout, descriptors
