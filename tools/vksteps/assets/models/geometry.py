"""What a mesh may lack before it can be drawn: tangents, or any thickness."""

from dataclasses import replace

import numpy as np
from vksteps.assets.models.model import Mesh, unit

# A point becomes a tetrahedron, and a line a bar with three sides. Corners are 1 from the middle.
_POINT = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 3**0.5
_BAR = np.tile([[1, 0], [-0.5, 0.866], [-0.5, -0.866]], (2, 1))
SOLIDS = {
    1: np.array([[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]]),
    2: np.array([[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4], [2, 0, 3], [2, 3, 5]]),
    3: np.array([[0, 1, 2]]),
}


def find_across(directions: np.ndarray) -> np.ndarray:
    """Return some direction at right angles to each. Zeros get one that few surfaces face."""
    across = np.cross(directions, np.eye(3)[abs(directions).argmin(axis=1)])
    return unit(np.where(across.any(axis=1, keepdims=True), across, [0.36, 0.48, 0.8]))


def thicken(mesh: Mesh, to_ball: np.ndarray) -> Mesh:
    """Turn points or lines into solids, a few pixels wide once the 3x3 `to_ball` has moved them."""
    count, corners = mesh.triangles.shape
    if corners == 1:  # a sparse cloud needs larger points to be seen
        offsets = np.tile(_POINT, (count, 1)) * np.clip(2 / count**0.5, 0.005, 0.02)
    else:
        along = unit(np.diff(mesh.positions[mesh.triangles], axis=1)[:, 0] @ to_ball.T)
        across = find_across(along)
        offsets = 0.005 * (_BAR @ np.stack([across, np.cross(along, across)], 1)).reshape(-1, 3)
    each = len(offsets) // count
    solid = SOLIDS[corners][:, ::-1] if np.linalg.det(to_ball) < 0 else SOLIDS[corners]
    triangles = (solid + each * np.arange(count)[:, None, None]).reshape(-1, 3)
    mesh = mesh.take(mesh.triangles.repeat(each // corners), triangles)
    return replace(mesh, positions=mesh.positions + offsets @ np.linalg.pinv(to_ball).T)


def add_tangents(mesh: Mesh, uv: np.ndarray) -> Mesh:
    """Give a mesh the tangents of MikkTSpace, for which normal maps are baked.

    Corners that agree in position, normal, uv and handedness share the mean of their triangles'
    directions of u, weighted by angle. A vertex is split where the picture is mirrored.
    """
    corners = mesh.triangles.astype(np.int64)
    points, spots = mesh.positions[corners].astype(float), uv[corners].astype(float)
    (du1, dv1), (du2, dv2) = (spots[:, 1:] - spots[:, :1]).transpose(1, 2, 0)[..., None]
    side1, side2 = points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]
    area = du1 * dv2 - du2 * dv1  # negative where the picture is not mirrored, as v points down
    along_u = unit((side1 * dv2 - side2 * dv1) * np.sign(area))[:, None]
    if mesh.normals is None or not mesh.normals.any():  # flat, so no two triangles share a vertex
        normals = unit(np.cross(side1, side2))[:, None]
        vertices = welded = np.arange(corners.size).reshape(-1, 3)
    else:
        records = np.hstack([mesh.positions, mesh.normals, uv]) + 0.0  # which turns -0 into 0
        as_bytes = np.ascontiguousarray(records).view(f"V{records[0].nbytes}").ravel()
        normals, vertices = unit(mesh.normals)[corners], corners
        welded = np.unique(as_bytes, return_inverse=True)[1][corners]

    def flatten(vectors: np.ndarray) -> np.ndarray:
        return unit(vectors - normals * (normals * vectors).sum(axis=2, keepdims=True))

    ahead, behind = (flatten(np.roll(points, shift, axis=1) - points) for shift in (-1, 1))
    angles = np.arccos((ahead * behind).sum(axis=2, keepdims=True).clip(-1, 1))
    # A triangle that has no area in the picture sides with its neighbours.
    votes = np.bincount(welded.ravel(), np.sign(area).repeat(3))[welded].sum(axis=1, keepdims=True)
    is_mirrored = np.where(area == 0, votes, area) > 0
    groups = (2 * welded + is_mirrored).ravel()
    shares = (flatten(along_u) * angles).reshape(-1, 3)
    sums = np.column_stack([np.bincount(groups, column) for column in shares.T])
    keys, firsts, indices = np.unique(
        (2 * vertices + is_mirrored).ravel(), return_index=True, return_inverse=True
    )
    mesh = mesh.take(corners.ravel()[firsts], indices.reshape(-1, 3))
    mesh.tangents = np.c_[unit(sums[groups[firsts]]), 1 - 2 * (keys % 2)]
    return mesh
