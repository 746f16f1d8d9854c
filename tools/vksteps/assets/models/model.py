"""What a model is, and how meshes become one."""

from dataclasses import dataclass

import numpy as np
from vksteps.assets.models.source import UnusableModel, check_limit

VERTEX = np.dtype(
    [
        ("position", np.float32, 3),
        ("color", np.float32, 4),  # in linear light
        ("uv", np.float32, 2),  # (0, 0) is the picture's top left corner
        ("normal", np.float32, 3),  # zero where the file has none
    ]
)
MOST_VERTICES = 2**24  # in a mesh: the indices that every device can draw
MOST_TRIANGLES = 20_000_000
MOST_PARTS = 50_000
OPAQUE, TRANSLUCENT = 0.0, -1.0  # the two special values of Material.cutoff


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: np.ndarray  # sRGB bytes of shape (height, width, 4)
    wrap_u: str = "repeat"  # or "mirror" or "clamp"
    wrap_v: str = "repeat"
    smooth: bool = True  # False for pixel art


WHITE = Texture(np.full((1, 1, 4), 255, np.uint8))


@dataclass(frozen=True)
class Material:
    color: tuple[float, ...] = (1, 1, 1, 1)  # in linear light, with alpha
    texture: Texture = WHITE
    roughness: float = 0.5
    metallic: float = 0
    cutoff: float = OPAQUE  # an alpha below it is a hole
    double_sided: bool = False


@dataclass(eq=False)
class Mesh:
    """Triangles of one material, as a file has them."""

    positions: np.ndarray
    triangles: np.ndarray  # (count, 3), anticlockwise from the front
    material: Material
    normals: np.ndarray | None = None
    uv: np.ndarray | None = None
    colors: np.ndarray | None = None  # with or without alpha


Placed = tuple[Mesh, np.ndarray]  # with the matrix from the mesh to the world


@dataclass
class Part:
    """One draw: a range of the model's indices, where it stands, and what it is made of."""

    first_index: int
    index_count: int
    first_vertex: int
    matrix: np.ndarray
    material: Material
    mirrored: bool  # the matrix turns anticlockwise triangles into clockwise ones


@dataclass
class Model:
    vertices: np.ndarray
    indices: np.ndarray
    parts: list[Part]
    textures: list[Texture]

    def __str__(self) -> str:
        return f"Model: {len(self.parts):,} part(s), {len(self.textures)} texture(s)"


def assemble(placed: list[Placed], fit: bool = True) -> Model:
    """Pack each mesh once, however often it is placed. With `fit`, centre and scale the whole."""
    if not all(np.isfinite(matrix).all() for _, matrix in placed):
        raise UnusableModel("a transform is not a finite number")
    placed = [each for each in placed if len(each[0].triangles) and each[1][:3, :3].any()]
    if not placed:
        raise UnusableModel("it has no triangles; points and lines are not drawn")
    check_limit(len(placed), MOST_PARTS, "parts")
    check_limit(sum(len(mesh.triangles) for mesh, _ in placed), MOST_TRIANGLES, "triangles")
    packed = {mesh: _pack(mesh) for mesh in dict.fromkeys(mesh for mesh, _ in placed)}
    starts, first_index, first_vertex = {}, 0, 0
    for mesh, (vertices, indices, _) in packed.items():
        starts[mesh] = first_index, len(indices), first_vertex
        first_index, first_vertex = first_index + len(indices), first_vertex + len(vertices)
    # The matrices stay in float64 until the offsets within them have cancelled.
    matrices = [matrix @ packed[mesh][2] for mesh, matrix in placed]
    points = [packed[mesh][0]["position"] for mesh, _ in placed]
    to_ball = _fit(points, matrices) if fit else np.eye(4)
    parts = []
    for (mesh, _), matrix in zip(placed, matrices, strict=True):
        matrix = _make_invertible(to_ball @ matrix)
        parts.append(Part(*starts[mesh], matrix, mesh.material, bool(np.linalg.det(matrix) < 0)))
    return Model(
        np.concatenate([vertices for vertices, _, _ in packed.values()]),
        np.concatenate([indices for _, indices, _ in packed.values()]),
        parts,
        list(dict.fromkeys(mesh.material.texture for mesh in packed)),
    )


def _pack(mesh: Mesh) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return vertices within ±1, indices, and the matrix that puts those vertices back."""
    count, indices = len(mesh.positions), mesh.triangles.ravel()
    if indices.min() < 0 or indices.max() >= count:
        raise UnusableModel("a triangle names a vertex that does not exist")
    if any(
        each is not None and len(each) != count for each in (mesh.normals, mesh.uv, mesh.colors)
    ):
        raise UnusableModel("the attributes of a mesh differ in length")
    used = np.zeros(count, bool)
    used[indices] = True
    rows: slice | np.ndarray = slice(None)
    if not used.all():  # a stray vertex must not count when the model is framed
        rows, indices = np.flatnonzero(used), (np.cumsum(used) - 1)[indices]
    positions = np.array(mesh.positions[rows].T, np.float64, order="C")  # (3, count): much faster
    check_limit(positions.shape[1], MOST_VERTICES, "vertices in one mesh")
    if not np.isfinite(positions).all():
        raise UnusableModel("a position is not a finite number")
    low, high = positions.min(axis=1), positions.max(axis=1)
    centre, scale = (low + high) / 2, (high - low).max() / 2 or 1
    positions -= centre[:, None]
    positions /= scale
    vertices = np.zeros(positions.shape[1], VERTEX)
    vertices["position"] = positions.T
    vertices["color"] = 1
    for name, values in ("normal", mesh.normals), ("uv", mesh.uv), ("color", mesh.colors):
        if values is not None:
            vertices[name][:, : values.shape[1]] = np.nan_to_num(values[rows], posinf=0, neginf=0)
    return vertices, indices.astype(np.uint32), scale_and_move(scale, centre)


def scale_and_move(scale: float, offset: np.ndarray) -> np.ndarray:
    matrix = np.diag([scale, scale, scale, 1.0])
    matrix[:3, 3] = offset
    return matrix


def _fit(points: list[np.ndarray], matrices: list[np.ndarray]) -> np.ndarray:
    """Return the matrix that takes all these points into a ball of radius 1 at the origin."""
    pairs = list(zip(points, matrices, strict=True))
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for each, matrix in pairs:
        world = matrix[:3, :3] @ each.T + matrix[:3, 3:]
        low, high = np.minimum(low, world.min(axis=1)), np.maximum(high, world.max(axis=1))
    centre = (low + high) / 2
    radius = max(
        np.linalg.norm(m[:3, :3] @ each.T + (m[:3, 3] - centre)[:, None], axis=0).max()
        for each, m in pairs
    )
    if not 0 < radius < np.inf:
        raise UnusableModel("all its vertices are in one place")
    return scale_and_move(1 / radius, -centre / radius)


def _make_invertible(matrix: np.ndarray) -> np.ndarray:
    """Give a part that is scaled flat a little thickness: its normals need the inverse."""
    left, scales, right = np.linalg.svd(matrix[:3, :3])
    if scales[2] < scales[0] * 1e-5:
        thickened = left * np.maximum(scales, scales[0] * 1e-5)
        if scales[2] < scales[0] * 1e-12 and np.linalg.det(left @ right) < 0:
            thickened[:, 2] *= -1  # what is quite flat is not mirrored
        matrix[:3, :3] = thickened @ right
    return matrix
