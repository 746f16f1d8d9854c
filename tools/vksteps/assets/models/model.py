"""What a model is: a Scene as a file has it, and the Model that a chapter draws."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

VERTEX = np.dtype(
    [
        ("position", np.float32, 3),
        ("color", np.float32, 4),  # in linear light
        ("uv", np.float32, 2),  # (0, 0) is the picture's top left corner
        ("normal", np.float32, 3),  # zero where the file has none
    ]
)
MAP_UVS = "metal_roughness_uv", "normal_uv", "occlusion_uv", "emissive_uv"
MAPPED_VERTEX = np.dtype(
    [*VERTEX.descr, ("tangent", np.float32, 4), *((name, np.float32, 2) for name in MAP_UVS)]
)
TARGET = np.dtype([(name, np.float32, 3) for name in ("position", "normal", "tangent")])
NODE = np.dtype(  # its place on its parent is matrix @ translation @ rotation @ scale
    [
        ("parent", np.int64),  # an earlier node, or -1
        ("depth", np.int64),
        ("translation", np.float64, 3),
        ("rotation", np.float64, 4),  # a quaternion: x, y, z, w
        ("scale", np.float64, 3),
        ("matrix", np.float64, (4, 4)),
    ]
)
IDENTITY = np.eye(4)
OPAQUE, TRANSLUCENT = 0.0, -1.0  # the two special values of Material.cutoff


@dataclass(frozen=True, eq=False)
class Texture:
    pixels: np.ndarray  # bytes of shape (height, width, 4)
    wrap_u: str = "repeat"  # or "mirror" or "clamp"
    wrap_v: str = "repeat"
    smooth: bool = True  # False for pixel art
    srgb: bool = True  # False where the bytes are no colours

    def __reduce_ex__(self, protocol: Any) -> Any:
        """The three defaults are told by their identity, which a cache must keep."""
        names = {WHITE: "WHITE", ONES: "ONES", FLAT: "FLAT"}
        return names.get(self) or super().__reduce_ex__(protocol)


WHITE = Texture(np.full((1, 1, 4), 255, np.uint8))
ONES = Texture(WHITE.pixels, srgb=False)
FLAT = Texture(np.array([[[128, 128, 255, 255]]], np.uint8), srgb=False)


@dataclass(frozen=True)
class Material:
    color: tuple[float, ...] = (1, 1, 1, 1)  # in linear light, with alpha
    texture: Texture = WHITE
    roughness: float = 0.5
    metallic: float = 0
    cutoff: float = OPAQUE  # an alpha below it is a hole
    double_sided: bool = False
    metal_roughness_texture: Texture = ONES  # green times roughness, and blue times metallic
    normal_texture: Texture = FLAT
    normal_scale: float = 0  # since no byte stands for exactly 0, not even FLAT's
    occlusion_texture: Texture = ONES  # red
    occlusion_strength: float = 1
    emissive_texture: Texture = WHITE
    emissive: tuple[float, ...] = (0, 0, 0)
    unlit: bool = False
    transmission: float = 0
    ior: float = 1.5

    @property
    def textures(self) -> tuple[Texture, ...]:
        maps = self.metal_roughness_texture, self.normal_texture, self.occlusion_texture
        return self.texture, *maps, self.emissive_texture


@dataclass(eq=False)
class Mesh:
    """Triangles of one material, as a file has them. Each array but two has a row a vertex."""

    positions: np.ndarray
    triangles: np.ndarray  # (count, 3), anticlockwise from the front; 2 for lines, 1 for points
    material: Material
    normals: np.ndarray | None = None
    uv: np.ndarray | None = None
    colors: np.ndarray | None = None  # with or without alpha
    tangents: np.ndarray | None = None
    map_uvs: dict[str, np.ndarray] = field(default_factory=dict)  # by MAP_UVS; `uv` for the rest
    joints: np.ndarray | None = None
    weights: np.ndarray | None = None
    targets: np.ndarray | None = None  # TARGET, of shape (targets, vertices)
    name: str = ""

    def take(self, rows: np.ndarray, triangles: np.ndarray) -> "Mesh":
        """Return a mesh of these vertices, which may repeat, and of triangles that index them."""
        names = "positions", "normals", "uv", "colors", "tangents", "joints", "weights"
        taken = {key: all_[rows] for key in names if (all_ := getattr(self, key)) is not None}
        taken["map_uvs"] = {key: uv[rows] for key, uv in self.map_uvs.items()}
        taken["targets"] = None if self.targets is None else self.targets[:, rows]
        return replace(self, triangles=triangles, **taken)


@dataclass
class Placement:
    mesh: Mesh
    node: int
    skin: int | None = None
    first_weight: int = 0


@dataclass
class Skin:
    nodes: np.ndarray  # each joint's
    inverse_binds: np.ndarray  # (joints, 4, 4)


@dataclass
class Channel:
    path: str  # "translation", "rotation", "scale" or "weights"
    index: int  # of the node, or of the first morph weight
    times: np.ndarray  # in seconds, strictly rising
    values: np.ndarray  # (times, width); for a spline (times, 3, width): in, value and out
    interpolation: str = "LINEAR"  # or "STEP" or "CUBICSPLINE"


@dataclass
class Animation:
    name: str
    channels: list[Channel]
    duration: float


@dataclass
class Scene:
    nodes: list[tuple[Any, ...]] = field(default_factory=list)  # NODE records
    placements: list[Placement] = field(default_factory=list)
    skins: list[Skin] = field(default_factory=list)
    morph_weights: list[float] = field(default_factory=list)
    animations: list[Animation] = field(default_factory=list)

    def add_node(
        self,
        parent: int = -1,
        translation: Any = (0, 0, 0),
        rotation: Any = (0, 0, 0, 1),
        scale: Any = (1, 1, 1),
        matrix: np.ndarray = IDENTITY,
    ) -> int:
        depth = self.nodes[parent][1] + 1 if parent >= 0 else 0
        self.nodes.append((parent, depth, translation, rotation, scale, matrix))
        return len(self.nodes) - 1

    def place(self, mesh: Mesh, matrix: np.ndarray = IDENTITY) -> None:
        self.placements.append(Placement(mesh, self.add_node(matrix=matrix)))


@dataclass
class Part:
    """One draw: a range of the model's indices, where it stands, and what it is made of."""

    first_index: int
    index_count: int
    first_vertex: int
    matrix: np.ndarray
    material: Material
    mirrored: bool  # its anticlockwise triangles become clockwise ones
    vertex_count: int = 0
    name: str = ""
    centre: np.ndarray = field(default_factory=lambda: np.zeros(3))  # before `matrix`
    node: int = 0  # whose matrix in the world is `matrix`
    skin: int | None = None
    first_target: int = 0
    target_count: int = 0
    first_weight: int = 0


@dataclass
class Model:
    vertices: np.ndarray
    indices: np.ndarray
    parts: list[Part]
    textures: list[Texture]
    nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, NODE))
    skins: list[Skin] = field(default_factory=list)
    joints: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.uint32))
    weights: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    targets: np.ndarray = field(default_factory=lambda: np.zeros(0, TARGET))
    morph_weights: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    animations: list[Animation] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Model: {len(self.parts):,} part(s), {len(self.textures)} texture(s)"


def scale_and_move(scale: float, offset: np.ndarray) -> np.ndarray:
    matrix = np.diag([scale, scale, scale, 1.0])
    matrix[:3, 3] = offset
    return matrix


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)


def choose_cutoff(pixels: np.ndarray) -> float:
    """Return what a picture's alpha means, where the file has no way to say."""
    counts = np.bincount(pixels[..., 3].ravel() // 16, minlength=16)
    clear, hazy, solid = counts[0], counts[1:15].sum(), counts[15]
    if not hazy and not (clear and solid):  # some programs save an unused alpha as 0
        return OPAQUE
    return 0.5 if clear and solid and 4 * hazy < clear + solid else TRANSLUCENT
