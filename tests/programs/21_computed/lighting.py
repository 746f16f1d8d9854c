"""The sky's three textures. The cube is written through array views, and the table is NumPy's."""

import numpy as np
from vkbase.barriers import COMPUTE_WRITE, UNUSED, Use
from vkbase.commands import run_commands
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.images import Image, image_barrier
from vkbase.memory import allocate_memory
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout
from vkbase.textures import SAMPLED, TEXTURE, create_texture
from vksteps.support import compile_shader
import vulkan as vk

HALF, STORAGE = vk.VK_FORMAT_R16G16B16A16_SFLOAT, vk.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
READ = Use(vk.VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT, SAMPLED.access, SAMPLED.layout)


def tabulate():
    rough, nv = np.mgrid[0:1:32j, 0:1:32j][..., None]
    a2, nv, i = rough.clip(0.06) ** 4, nv.clip(0.01), np.arange(512)
    tilt = np.arctan(np.sqrt(a2 * (i + 0.5) / (511.5 - i)))
    vh = np.sqrt(1 - nv**2) * np.sin(tilt) * np.cos(2.39996 * i) + nv * np.cos(tilt)
    nl = (2 * vh * np.cos(tilt) - nv).clip(0)
    hidden = nv * np.sqrt(a2 + (1 - a2) * nl**2) + nl * np.sqrt(a2 + (1 - a2) * nv**2)
    seen = 2 * nl * vh.clip(0) / hidden / np.cos(tilt)
    return np.dstack([(seen * (1 - vh) ** 5).mean(2), seen.mean(2)] * 2).astype(np.float16)


def build(stack, gpu, sky):
    def own(kind, info):
        handle = getattr(vk, f"vkCreate{kind}")(gpu.device, info, None)
        stack.callback(getattr(vk, f"vkDestroy{kind}"), gpu.device, handle, None)
        return handle

    def view(kind, first, count):
        part = vk.VkImageSubresourceRange(vk.VK_IMAGE_ASPECT_COLOR_BIT, first, count, 0, 6)
        info = vk.VkImageViewCreateInfo(
            image=image, viewType=kind, format=HALF, subresourceRange=part
        )
        return own("ImageView", info), part

    rules = vk.VkSamplerCreateInfo(addressModeV=vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, maxLod=16)
    rules.magFilter = rules.minFilter = vk.VK_FILTER_LINEAR
    rules.mipmapMode = vk.VK_SAMPLER_MIPMAP_MODE_LINEAR
    sampler = own("Sampler", rules)
    flat = [
        create_texture(stack, gpu, a.view("u1"), False, HALF, READ)
        for a in (sky.pixels, tabulate())
    ]
    infos = [vk.VkDescriptorImageInfo(sampler, each.view, READ.layout) for each in flat]
    sides = [side for side in (256, 128, 64, 32, 16, 8) if 2 * side <= len(sky.pixels)]
    info = vk.VkImageCreateInfo(
        flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
        imageType=vk.VK_IMAGE_TYPE_2D,
        format=HALF,
        extent=vk.VkExtent3D(sides[0], sides[0], 1),
        mipLevels=len(sides),
        arrayLayers=6,
        samples=1,
        usage=vk.VK_IMAGE_USAGE_STORAGE_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT,
    )
    image = own("Image", info)
    needs = vk.vkGetImageMemoryRequirements(gpu.device, image)
    vk.vkBindImageMemory(gpu.device, image, allocate_memory(stack, gpu, needs, [0]), 0)
    cube = Image(image, view(vk.VK_IMAGE_VIEW_TYPE_CUBE, 0, len(sides))[0], (sides[0],) * 2)
    stage, point = vk.VK_SHADER_STAGE_COMPUTE_BIT, vk.VK_PIPELINE_BIND_POINT_COMPUTE
    form = create_set_layout(stack, gpu, [STORAGE, TEXTURE], stage)
    pushed = [vk.VkPushConstantRange(stage, 0, 4)]
    layout = create_pipeline_layout(stack, gpu, pSetLayouts=[form], pPushConstantRanges=pushed)
    pipeline = create_compute_pipeline(stack, gpu, layout, compile_shader("blur.comp"))
    for level, side in enumerate(sides):
        faces, part = view(vk.VK_IMAGE_VIEW_TYPE_2D_ARRAY, level, 1)
        bound = create_set(stack, gpu, form, [STORAGE, TEXTURE])
        target = vk.VkDescriptorImageInfo(None, faces, COMPUTE_WRITE.layout)
        write_set(gpu, bound, 0, STORAGE, pImageInfo=[target])
        write_set(gpu, bound, 1, TEXTURE, pImageInfo=infos[:1])
        with run_commands(gpu) as cmd:
            image_barrier(cmd, cube, UNUSED, COMPUTE_WRITE, part)
            vk.vkCmdBindPipeline(cmd, point, pipeline)
            vk.vkCmdBindDescriptorSets(cmd, point, layout, 0, pDescriptorSets=[bound])
            vk.vkCmdPushConstants(
                cmd, layout, stage, 0, pValues=np.float32([level / (len(sides) - 1)])
            )
            vk.vkCmdDispatch(cmd, side // 8, side // 2, 1)
            image_barrier(cmd, cube, COMPUTE_WRITE, READ, part)
    return [*infos, vk.VkDescriptorImageInfo(sampler, cube.view, READ.layout)]
