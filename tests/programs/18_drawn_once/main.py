"""A class that draws its shadow map once, with the lamp's matrix folded into the push constants."""

from app import run
import numpy as np
from vkbase import attachments as at
from vkbase.barriers import UNUSED
from vkbase.camera import look_from, perspective
from vkbase.commands import run_commands
from vkbase.descriptors import GRAPHICS, bind_set, create_set, create_set_layout, write_set
from vkbase.images import COLOR, create_image, image_barrier
from vkbase.memory import create_buffer
from vkbase.parts import create_sampler, set_culling
from vkbase.pipelines import create_pipeline, create_pipeline_layout
from vkbase.swapchain import SRGB_FORMATS
from vkbase.textures import SAMPLED, TEXTURE, create_texture, create_texture_set
from vkbase.vertices import describe_attributes, upload
from vksteps.support import compile_shader, models, scenes
import vulkan as vk

SUN = np.array([-0.72, 0.6, 0.35]) / np.linalg.norm([-0.72, 0.6, 0.35])
BOTH = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT
UNIFORM, D16, TEXELS = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, vk.VK_FORMAT_D16_UNORM, 1024
INPUT = vk.VkPipelineVertexInputStateCreateInfo(
    pVertexBindingDescriptions=[vk.VkVertexInputBindingDescription(stride=models.VERTEX.itemsize)],
    pVertexAttributeDescriptions=describe_attributes(models.VERTEX, 0, 0),
)


def aim(model):
    clouds = []
    for part in model.parts:
        points = model.vertices["position"][part.first_vertex :][: part.vertex_count]
        clouds.append(part.matrix @ np.c_[points, np.ones(len(points))].T)
    floor = min(cloud[1].min() for cloud in clouds) + 0.01
    view = look_from(SUN)
    seen = (view @ np.hstack([c for c in clouds if c[1].max() > floor] or clouds))[:3]
    width = np.ptp(seen, axis=1).max()
    view[:3, 3] -= (seen.min(axis=1) + seen.max(axis=1)) / 2 + [0, 0, width / 2]
    return np.diag([2 / width, -2 / width, -1 / width, 1]) @ view, width


class Viewer:
    def __init__(self, stack, gpu, format, orbit, args):
        self.stack, self.gpu, self.format, self.orbit = stack, gpu, format, orbit
        model = models.load_model(args.model, 4096) if args.model else scenes.make_tea_with_fern()
        self.parts, (self.sun, self.width) = model.parts, aim(model)
        self.vertices = upload(stack, gpu, model.vertices, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
        self.indices = upload(stack, gpu, model.indices, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
        layouts = [create_set_layout(stack, gpu, k, BOTH) for k in ([TEXTURE], [UNIFORM, TEXTURE])]
        self.skins = {}
        for each in model.textures:
            image = create_texture(stack, gpu, each.pixels, True)
            sampler = create_sampler(stack, gpu, each)
            self.skins[each] = create_texture_set(stack, gpu, layouts[0], sampler, image)
        pushed = [vk.VkPushConstantRange(BOTH, 0, 92)]
        self.layout = create_pipeline_layout(
            stack, gpu, pSetLayouts=layouts, pPushConstantRanges=pushed
        )
        shadows = vk.VkDescriptorImageInfo(self.compare(), self.bake().view, SAMPLED.layout)
        self.frames = []
        for _ in range(2):
            buffer = create_buffer(stack, gpu, 160, vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)
            own = create_set(stack, gpu, layouts[1], [UNIFORM, TEXTURE])
            whole = vk.VkDescriptorBufferInfo(buffer.handle, 0, 160)
            write_set(gpu, own, 0, UNIFORM, pBufferInfo=[whole])
            write_set(gpu, own, 1, TEXTURE, pImageInfo=[shadows])
            self.frames.append((own, buffer.data.view("f4")))
        depth = at.choose_depth_format(gpu)
        usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
        self.depth = at.create_attachment(stack, gpu, depth, usage, at.DEPTH)
        usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
        self.samples = at.create_attachment(stack, gpu, format, usage, COLOR)
        dynamic = [
            getattr(vk, f"VK_DYNAMIC_STATE_{name}")
            for name in ("VIEWPORT", "SCISSOR", "CULL_MODE", "FRONT_FACE")
        ]
        self.pipeline = create_pipeline(
            stack,
            gpu,
            self.layout,
            [
                compile_shader("place.vert", FROM_SUN=0),
                compile_shader("lit.frag", ENCODE=format not in SRGB_FORMATS),
            ],
            pNext=vk.VkPipelineRenderingCreateInfo(
                pColorAttachmentFormats=[format], depthAttachmentFormat=depth
            ),
            pVertexInputState=INPUT,
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
                rasterizationSamples=4, alphaToCoverageEnable=True
            ),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=7)]
            ),
            pDynamicState=vk.VkPipelineDynamicStateCreateInfo(pDynamicStates=dynamic),
        )

    def compare(self):
        info = vk.VkSamplerCreateInfo(compareEnable=True, compareOp=vk.VK_COMPARE_OP_LESS_OR_EQUAL)
        info.magFilter = info.minFilter = vk.VK_FILTER_LINEAR
        info.addressModeU = info.addressModeV = vk.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER
        info.borderColor = vk.VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE
        sampler = vk.vkCreateSampler(self.gpu.device, info, None)
        self.stack.callback(vk.vkDestroySampler, self.gpu.device, sampler, None)
        return sampler

    def bake(self):
        usage = vk.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_SAMPLED_BIT
        image = create_image(self.stack, self.gpu, (TEXELS, TEXELS), D16, usage, at.DEPTH)
        codes = [compile_shader("place.vert", FROM_SUN=1), compile_shader("holes.frag")]
        bias = vk.VkPipelineRasterizationStateCreateInfo(depthBiasEnable=True, lineWidth=1)
        bias.depthBiasConstantFactor, bias.depthBiasSlopeFactor = 4, 1.5
        state = {
            "pNext": vk.VkPipelineRenderingCreateInfo(depthAttachmentFormat=D16),
            "pVertexInputState": INPUT,
            "pRasterizationState": bias,
        }
        solid, holed = (
            create_pipeline(self.stack, self.gpu, self.layout, codes[:n], **state) for n in (1, 2)
        )
        depth = vk.VkRenderingAttachmentInfo(
            imageView=image.view,
            imageLayout=at.DEPTH_TEST.layout,
            loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR,
            clearValue=vk.VkClearValue(depthStencil=vk.VkClearDepthStencilValue(depth=1)),
        )
        area = vk.VkRect2D(extent=vk.VkExtent2D(TEXELS, TEXELS))
        with run_commands(self.gpu) as cmd:
            image_barrier(cmd, image, UNUSED, at.DEPTH_TEST, at.DEPTH)
            vk.vkCmdBeginRendering(
                cmd, vk.VkRenderingInfo(renderArea=area, layerCount=1, pDepthAttachment=depth)
            )
            vk.vkCmdSetViewport(cmd, 0, 1, [vk.VkViewport(0, 0, TEXELS, TEXELS, 0, 1)])
            vk.vkCmdSetScissor(cmd, 0, 1, [area])
            for part in self.parts:
                vk.vkCmdBindPipeline(cmd, GRAPHICS, holed if part.material.cutoff else solid)
                self.issue(cmd, part, self.sun @ part.matrix)
            vk.vkCmdEndRendering(cmd)
            image_barrier(cmd, image, at.DEPTH_TEST, SAMPLED, at.DEPTH)
        return image

    def issue(self, cmd, part, matrix):
        look = part.material
        values = np.float32(
            [*matrix.T.flat, *look.color, look.roughness, look.metallic, look.cutoff]
        )
        vk.vkCmdBindVertexBuffers(cmd, 0, 1, [self.vertices], [0])
        vk.vkCmdBindIndexBuffer(cmd, self.indices, 0, vk.VK_INDEX_TYPE_UINT32)
        bind_set(cmd, self.layout, 0, self.skins[look.texture])
        vk.vkCmdPushConstants(cmd, self.layout, BOTH, 0, pValues=values)
        vk.vkCmdDrawIndexed(cmd, part.index_count, 1, part.first_index, part.first_vertex, 0)

    def draw(self, cmd, target, slot):
        own, floats = self.frames[slot]
        eye = self.orbit.find_eye()
        lens = perspective(target.size) @ look_from(eye)
        floats[:] = *lens.T.flat, *self.sun.T.flat, *eye, self.width / TEXELS, *at.BACKGROUND, 0
        at.begin_rendering(
            cmd, target, self.format, self.depth(target.size), self.samples(target.size)
        )
        vk.vkCmdBindPipeline(cmd, GRAPHICS, self.pipeline)
        bind_set(cmd, self.layout, 1, own)
        for part in self.parts:
            set_culling(cmd, part)
            self.issue(cmd, part, part.matrix)
        vk.vkCmdEndRendering(cmd)


run(Viewer, (15, 24), "--model")
