"""Pack a Scene's meshes into the arrays of one Model."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from vksteps.assets.models.geometry import SOLIDS, add_tangents, find_across, thicken
from vksteps.assets.models.model import (
    FLAT,
    IDENTITY,
    MAP_UVS,
    MAPPED_VERTEX,
    NODE,
    TARGET,
    VERTEX,
    Mesh,
    Model,
    Part,
    Placement,
    Scene,
    scale_and_move,
)
from vksteps.assets.models.pose import place_nodes, pose_mesh
from vksteps.assets.models.source import (
    MOST_NUMBERS,
    MOST_PARTS,
    MOST_TRIANGLES,
    MOST_VERTICES,
    UnusableModel,
    check_limit,
)

ABILITIES = {"maps", "blending", "animation", "transmission"}  # which chapter 10 lacks


def assemble(
    scene: Scene, draws: Collection[str] = (), fit: bool = True, turn: np.ndarray = IDENTITY
) -> Model:
    """Pack each mesh once, however often it is placed. With `fit`, centre and scale the whole."""
    if unknown := set(draws) - ABILITIES:
        raise ValueError(f"`draws` takes {sorted(ABILITIES)}, and not {sorted(unknown)}")
    is_animated = "animation" in draws
    world = place_nodes(np.array(scene.nodes, NODE))
    if not np.isfinite(world).all():
        raise UnusableModel("a transform is not a finite number")
    placements = [each for each in scene.placements if len(each.mesh.triangles)]
    _check_meshes([each.mesh for each in placements])
    poses = [pose_mesh(scene, each, world) for each in placements]
    shown = [(mesh.positions, turn @ matrix) for mesh, matrix in poses if matrix[:3, :3].any()]
    if is_animated and scene.animations:  # which may make it grow from nothing
        shown = shown or [(each.mesh.positions, turn) for each in placements]
    if not shown:
        raise UnusableModel("it has no triangles, lines or points to draw")
    to_ball = _fit(shown) @ turn if fit else turn

    scene = replace(scene, nodes=[*scene.nodes])
    shapes: dict[Mesh, tuple[Mesh, np.ndarray, Part]] = {}
    parts: list[Part] = []
    first_index = first_vertex = first_target = 0
    for placed, (mesh, matrix) in zip(placements, poses, strict=True):
        if not (is_animated or matrix[:3, :3].any()):  # a scale of 0 hides a part
            continue
        stays_unposed = is_animated and (mesh.joints is not None or mesh.targets is not None)
        key = placed.mesh if stays_unposed else mesh
        if key not in shapes:
            before = _find_joint(scene, placed, world) if stays_unposed else matrix
            shape = _complete(key, (to_ball @ before)[:3, :3], "maps" in draws)
            vertices, back = _pack(shape, "maps" in draws, is_kept=stays_unposed)
            first = Part(first_index, shape.triangles.size, first_vertex, back, key.material, False)
            first.vertex_count, first.name, first.first_target = (
                len(vertices),
                key.name,
                first_target,
            )
            first.target_count = len(key.targets) if is_animated and key.targets is not None else 0
            shapes[key] = shape, vertices, first
            first_index += first.index_count
            first_vertex += first.vertex_count
            first_target += first.vertex_count * first.target_count
        part = replace(shapes[key][2], first_weight=placed.first_weight)
        if stays_unposed:
            part.centre = (mesh.positions.min(axis=0) + mesh.positions.max(axis=0)) / 2
        if placed.skin is None:
            part.node = scene.add_node(placed.node, matrix=part.matrix)
        elif is_animated:  # its joints alone place it, so its node undoes the fitting
            part.skin, part.node = placed.skin, scene.add_node()
            part.centre = (to_ball @ matrix @ [*part.centre, 1])[:3]
        else:
            part.node = scene.add_node(matrix=matrix @ part.matrix)
        # The matrices stay in float64 until the offsets within them have cancelled.
        part.matrix = to_ball @ matrix @ part.matrix
        parts.append(part)

    nodes = np.array(scene.nodes, NODE)
    is_root = nodes["parent"] < 0
    nodes["matrix"][is_root] = to_ball @ nodes["matrix"][is_root]
    for part, matrix in zip(parts, _make_invertible([p.matrix for p in parts]), strict=True):
        part.matrix, part.mirrored = matrix, bool(np.linalg.slogdet(matrix).sign < 0)
        if part.skin is not None:
            part.matrix = nodes["matrix"][part.node] = np.eye(4)
    meshes = [mesh for mesh, _, _ in shapes.values()]
    used = (
        each for mesh in meshes for each in mesh.material.textures[: 5 if "maps" in draws else 1]
    )
    model = Model(
        np.concatenate([vertices for _, vertices, _ in shapes.values()]),
        np.concatenate([mesh.triangles.ravel().astype(np.uint32) for mesh in meshes]),
        parts,
        list(dict.fromkeys(used)),
        nodes,
    )
    if is_animated:
        _add_motion(model, scene, meshes)
    return model


def _check_meshes(placed: list[Mesh]) -> None:
    check_limit(len(placed), MOST_PARTS, "parts")
    counts = (len(mesh.triangles) * len(SOLIDS[mesh.triangles.shape[1]]) for mesh in placed)
    check_limit(sum(counts), MOST_TRIANGLES, "triangles")
    moving = (each.size for m in placed for each in (m.targets, m.joints) if each is not None)
    check_limit(9 * sum(moving), MOST_NUMBERS, "numbers to morph and skin by")
    if not all(np.isfinite(mesh.positions).all() for mesh in set(placed)):
        raise UnusableModel("a position is not a finite number")


def _find_joint(scene: Scene, placed: Placement, world: np.ndarray) -> np.ndarray:
    """Return a matrix that places the unposed mesh, or at least its first vertex."""
    if placed.skin is None or placed.mesh.joints is None:
        return world[placed.node]
    skin, joint = scene.skins[placed.skin], placed.mesh.joints[0, 0]
    return world[skin.nodes[joint]] @ skin.inverse_binds[joint]


def _complete(mesh: Mesh, to_ball: np.ndarray, has_maps: bool) -> Mesh:
    uv = mesh.map_uvs.get("normal_uv", mesh.uv)
    needs_tangents = has_maps and mesh.tangents is None and mesh.material.normal_texture is not FLAT
    if mesh.triangles.shape[1] < 3:
        mesh = thicken(mesh, to_ball)
    elif needs_tangents and uv is not None:
        mesh = add_tangents(mesh, uv)
    check_limit(len(mesh.positions), MOST_VERTICES, "vertices in one mesh")
    return mesh


def _pack(mesh: Mesh, has_maps: bool, is_kept: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return vertices, within ±1 unless `is_kept`, and the matrix that puts them back."""
    positions = np.array(mesh.positions.T, np.float64, order="C")  # (3, count): much faster
    low, high = positions.min(axis=1), positions.max(axis=1)
    centre, scale = (np.zeros(3), 1) if is_kept else ((low + high) / 2, max(high - low) / 2 or 1)
    vertices = np.zeros(len(mesh.positions), MAPPED_VERTEX if has_maps else VERTEX)
    vertices["position"] = ((positions - centre[:, None]) / scale).T
    vertices["color"] = 1
    given = {"normal": mesh.normals, "uv": mesh.uv, "color": mesh.colors}
    if has_maps:
        given |= {"tangent": mesh.tangents, **dict.fromkeys(MAP_UVS, mesh.uv), **mesh.map_uvs}
    for name, values in given.items():
        if values is not None:
            vertices[name][:, : values.shape[1]] = np.nan_to_num(values, posinf=0, neginf=0)
    if has_maps:
        tangents, normals = vertices["tangent"], vertices["normal"]
        sine = np.cross(tangents[:, :3], normals).any(axis=1)
        is_useless = ~np.where(normals.any(axis=1), sine, tangents[:, :3].any(axis=1))
        tangents[is_useless, :3] = find_across(normals[is_useless])
        tangents[:, 3] = np.where(tangents[:, 3] < 0, -1, 1)
    return vertices, scale_and_move(scale, centre)


def _add_motion(model: Model, scene: Scene, meshes: list[Mesh]) -> None:
    width = max([4, *(mesh.joints.shape[1] for mesh in meshes if mesh.joints is not None)])
    shape = len(model.vertices), width + -width % 4
    check_limit(shape[0] * shape[1], MOST_NUMBERS, "numbers to morph and skin by")
    model.joints, model.weights = np.zeros(shape, np.uint32), np.zeros(shape, np.float32)
    end = 0
    for mesh in meshes:
        start, end = end, end + len(mesh.positions)
        if mesh.joints is not None:
            cells = np.s_[start:end, : mesh.joints.shape[1]]
            model.joints[cells], model.weights[cells] = mesh.joints, mesh.weights
    targets = [mesh.targets.ravel() for mesh in meshes if mesh.targets is not None]
    model.targets = np.concatenate([np.zeros(0, TARGET), *targets])
    model.morph_weights = np.array(scene.morph_weights, np.float32)
    model.skins, model.animations = scene.skins, scene.animations


def _fit(placed: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Return the matrix that takes these points, once placed, into a ball of radius 1."""
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for points, matrix in placed:
        world = matrix[:3, :3] @ points.T + matrix[:3, 3:]
        low, high = np.minimum(low, world.min(axis=1)), np.maximum(high, world.max(axis=1))
    centre = (low + high) / 2
    radius = max(
        np.linalg.norm(m[:3, :3] @ points.T + (m[:3, 3] - centre)[:, None], axis=0).max()
        for points, m in placed
    )
    if not 0 < radius < np.inf:
        raise UnusableModel("all its vertices are in one place")
    return scale_and_move(1 / radius, -centre / radius)


def _make_invertible(each_part: list[np.ndarray]) -> np.ndarray:
    """Give a part that is scaled flat a little thickness: its normals need the inverse."""
    matrices = np.array(each_part)
    left, scales, right = np.linalg.svd(matrices[:, :3, :3])
    is_flat = scales[:, 2] < scales[:, 0] * 1e-5
    # What is quite flat is not mirrored.
    left[(scales[:, 2] < scales[:, 0] * 1e-12) & (np.linalg.det(left @ right) < 0), :, 2] *= -1
    thickened = left * np.maximum(scales, scales[:, :1] * 1e-5)[:, None] @ right
    matrices[is_flat, :3, :3] = thickened[is_flat]
    return matrices
