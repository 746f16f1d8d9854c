"""What each draw needs, in groups that share a pipeline."""

import numpy as np
import vulkan as vk

PUSH_BYTES = 124


def constants(part):
    matrix, material = np.asarray(part.matrix, np.float64), part.material
    normals = np.zeros((3, 4))  # a column to a row, each padded to 16 bytes
    normals[:, :3] = np.linalg.pinv(matrix[:3, :3])
    rest = *material.color, material.roughness, material.metallic, material.cutoff
    return np.array([*matrix[:3].flat, *normals.flat, *rest], np.float32)


def group(parts):
    """Every sample has its own depth, so the order of the groups does not matter."""
    groups = {}
    for part in parts:
        cull = vk.VK_CULL_MODE_NONE if part.material.double_sided else vk.VK_CULL_MODE_BACK_BIT
        front = vk.VK_FRONT_FACE_CLOCKWISE if part.mirrored else vk.VK_FRONT_FACE_COUNTER_CLOCKWISE
        groups.setdefault((cull, front), []).append((part, constants(part)))
    return groups
