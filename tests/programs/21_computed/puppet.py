from bisect import bisect

import numpy as np
from pyglm import glm
from vkbase.barriers import COMPUTE_READ, COMPUTE_WRITE, buffer_barrier
from vkbase.descriptors import create_set, create_set_layout, write_set
from vkbase.memory import create_buffer
from vkbase.pipelines import create_compute_pipeline, create_pipeline_layout
from vkbase.staging import create_device_buffer, write_buffer
from vkbase.vertices import VERTEX_INPUT, upload
from vksteps.support import compile_shader
import vulkan as vk

KINDS, STORED = [vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER] * 3, vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT


def quat(v):
    return glm.normalize(glm.dquat(v[3], *v[:3]))


def sample(channel, time):
    i = min(bisect(channel.times, time), len(channel.times) - 1)
    a, b, gap = *channel.values[i - 1 : i + 1], channel.times[i] - channel.times[i - 1]
    t = (time - channel.times[i - 1]) / gap
    if channel.interpolation == "STEP":
        return a
    if channel.interpolation == "CUBICSPLINE":  # as a Bezier curve
        points = [a[1], a[1] + gap * a[2] / 3, b[1] - gap * b[0] / 3, b[1]]
        return np.dot([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3], points)
    if channel.path == "rotation":
        q = glm.slerp(quat(a), quat(b), t)
        return q.x, q.y, q.z, q.w
    return (1 - t) * a + t * b


class Player:
    def __init__(self, model):
        self.model, self.clip = model, model.animations[0]

    def pose(self, time):
        nodes, weights, world = self.model.nodes, self.model.morph_weights.copy(), []
        for channel in self.clip.channels:
            value = sample(channel, time % self.clip.duration)
            if channel.path == "weights":
                weights[channel.index : channel.index + len(value)] = value
            else:
                nodes[channel.path][channel.index] = value
        for parent, _, move, turn, scale, matrix in nodes.tolist():
            local = (
                glm.translate(glm.dvec3(move))
                * glm.mat4_cast(quat(turn))
                * glm.scale(glm.dvec3(scale))
            )
            world.append((world[parent] if parent >= 0 else np.eye(4)) @ matrix @ np.array(local))
        return np.array(world), weights


class Deformer:
    """Each part that bends gets vertices of its own, in front of the model's."""

    def __init__(self, stack, gpu, model):
        self.skins, rows, self.count = model.skins, [], 0
        starts = np.cumsum([1, *(len(skin.nodes) for skin in model.skins)])
        bending = [part for part in model.parts if part.skin is not None or part.target_count]
        total = sum(part.vertex_count for part in bending)
        for part in bending:
            span, n = (
                slice(part.first_vertex, part.first_vertex + part.vertex_count),
                part.vertex_count,
            )
            row = np.zeros((n, 40), "f4")
            row[:, :24], row[:, 28] = model.vertices[span].view("f4").reshape(n, 24), 1
            if part.skin is not None:
                row[:, 24:28], row[:, 28:32] = (
                    model.joints[span] + starts[part.skin],
                    model.weights[span],
                )
            if part.target_count:
                row[:, 32:38] = (
                    model.targets[part.first_target :][:n].view("f4").reshape(n, 9)[:, :6]
                )
            rows.append(row)
            part.first_vertex, self.count = self.count - total, self.count + n
        for part in model.parts:
            part.first_vertex += total
        rows = np.vstack(rows)
        every = np.r_[rows[:, :24].ravel(), model.vertices.view("f4")]
        self.vertices = upload(stack, gpu, every, vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | STORED)
        source = create_device_buffer(
            stack, gpu, rows.nbytes, STORED | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        )
        write_buffer(gpu, source, rows, COMPUTE_READ)
        form = create_set_layout(stack, gpu, KINDS, vk.VK_SHADER_STAGE_COMPUTE_BIT)
        self.layout = create_pipeline_layout(stack, gpu, pSetLayouts=[form])
        self.pipeline = create_compute_pipeline(
            stack, gpu, self.layout, compile_shader("bend.comp")
        )
        self.frames = []
        for _ in range(2):
            bones, own = (
                create_buffer(stack, gpu, 16 + 64 * int(starts[-1]), STORED),
                create_set(stack, gpu, form, KINDS),
            )
            for binding, buffer in enumerate([source, self.vertices, bones.handle]):
                info = vk.VkDescriptorBufferInfo(buffer, 0, vk.VK_WHOLE_SIZE)
                write_set(gpu, own, binding, KINDS[0], pBufferInfo=[info])
            self.frames.append((own, bones.data.view("f4")))

    def record(self, cmd, slot, world, weights):
        (own, floats), point = self.frames[slot], vk.VK_PIPELINE_BIND_POINT_COMPUTE
        bones = [np.eye(4)[None], *(world[skin.nodes] @ skin.inverse_binds for skin in self.skins)]
        floats[:4], floats[4:] = weights[0], np.vstack(bones).ravel()
        buffer_barrier(cmd, self.vertices, VERTEX_INPUT, COMPUTE_WRITE)
        vk.vkCmdBindPipeline(cmd, point, self.pipeline)
        vk.vkCmdBindDescriptorSets(cmd, point, self.layout, 0, pDescriptorSets=[own])
        vk.vkCmdDispatch(cmd, -(-self.count // 64), 1, 1)
        buffer_barrier(cmd, self.vertices, COMPUTE_WRITE, VERTEX_INPUT)
