"""A model on the device, and the commands that draw it."""

from vkbase.attachments import BACKGROUND
from vkbase.camera import look_from, perspective
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.memory import create_buffer
from vkbase.pipelines import create_pipeline_layout
from vkbase.textures import TEXTURE
from vkbase.vertices import upload
from vkbase.window import FRAMES_IN_FLIGHT
import vulkan as vk

from . import parts, pipelines, skins
from .canvas import Canvas

BOTH = vk.VK_SHADER_STAGE_VERTEX_BIT | vk.VK_SHADER_STAGE_FRAGMENT_BIT
UNIFORM, GRAPHICS = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, vk.VK_PIPELINE_BIND_POINT_GRAPHICS


def create_view_set(stack, gpu, set_layout):
    buffer = create_buffer(stack, gpu, 96, vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)
    own = create_set(stack, gpu, set_layout, [UNIFORM])
    write_set(gpu, own, 0, UNIFORM, pBufferInfo=[vk.VkDescriptorBufferInfo(buffer.handle, 0, 96)])
    return own, buffer.data.view("f4")


class Scene:
    def __init__(self, stack, gpu, format, model, orbit):
        self.orbit, self.groups = orbit, parts.group(model.parts)
        self.vertices = upload(stack, gpu, model.vertices, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
        self.indices = upload(stack, gpu, model.indices, vk.VK_BUFFER_USAGE_INDEX_BUFFER_BIT)
        view_layout = create_set_layout(stack, gpu, [UNIFORM], BOTH)
        skin_layout = create_set_layout(stack, gpu, [TEXTURE], vk.VK_SHADER_STAGE_FRAGMENT_BIT)
        self.views = [create_view_set(stack, gpu, view_layout) for _ in range(FRAMES_IN_FLIGHT)]
        self.skins = skins.load(stack, gpu, skin_layout, model.textures)
        pushed = vk.VkPushConstantRange(BOTH, 0, parts.PUSH_BYTES)
        self.layout = create_pipeline_layout(
            stack, gpu, pSetLayouts=[view_layout, skin_layout], pPushConstantRanges=[pushed]
        )
        self.pipelines = pipelines.build(stack, gpu, self.layout, format)
        self.canvas = Canvas(stack, gpu, format)

    def draw(self, cmd, target, slot):
        view, floats = self.views[slot]
        eye = self.orbit.find_eye()
        floats[:] = *(perspective(target.size) @ look_from(eye)).T.flat, *eye, 1, *BACKGROUND, 1
        self.canvas.begin(cmd, target)
        vk.vkCmdBindDescriptorSets(cmd, GRAPHICS, self.layout, 0, pDescriptorSets=[view])
        vk.vkCmdBindVertexBuffers(cmd, 0, 1, [self.vertices], [0])
        vk.vkCmdBindIndexBuffer(cmd, self.indices, 0, vk.VK_INDEX_TYPE_UINT32)
        for key, members in self.groups.items():
            vk.vkCmdBindPipeline(cmd, GRAPHICS, self.pipelines[key])
            for part, constants in members:
                skin = self.skins[part.material.texture]
                vk.vkCmdBindDescriptorSets(cmd, GRAPHICS, self.layout, 1, pDescriptorSets=[skin])
                vk.vkCmdPushConstants(cmd, self.layout, BOTH, 0, pValues=constants)
                vk.vkCmdDrawIndexed(
                    cmd, part.index_count, 1, part.first_index, part.first_vertex, 0
                )
        vk.vkCmdEndRendering(cmd)
