"""Read glTF 2. trimesh decodes the geometry and the nodes.

Materials come straight from the file's JSON, since trimesh rounds their colours and drops their
samplers, and passes over what it cannot read without a word.
"""

from argparse import ArgumentTypeError
from base64 import b64decode
from io import BytesIO
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np
from vksteps.assets.models.model import (
    MOST_TRIANGLES,
    OPAQUE,
    TRANSLUCENT,
    WHITE,
    Material,
    Mesh,
    Placed,
    Texture,
)
from vksteps.assets.models.source import (
    NO_COORDINATES,
    NO_LINES,
    Source,
    UnusableModel,
    check_limit,
    read_bytes,
)
from vksteps.runtime.errors import PictureError

Json = dict[str, Any]

TRIANGLES, STRIP, FAN, NEAREST, REPEAT = 4, 5, 6, 9728, 10497
WRAPS = {REPEAT: "repeat", 33648: "mirror", 33071: "clamp"}
EXTENSIONS = {
    "EXT_texture_webp",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_mesh_quantization",
    "KHR_texture_transform",
}
COSMETIC = ("KHR_materials_", "KHR_lights_")  # the shape is right without these
IGNORED = {
    "animations": "animations are not played",
    "skins": "skins are ignored, so the model is in its rest pose",
    "targets": "morph targets are ignored",
    "normalTexture": "normal maps are ignored",
    "occlusionTexture": "occlusion maps are ignored",
    "emissiveTexture": "glowing materials do not glow",
    "metallicRoughnessTexture": "metal and roughness maps are ignored",
}
PLAIN = Material(color=(0.7, 0.7, 0.7, 1))


def read_gltf(source: Source) -> list[Placed]:
    try:
        return _Reader(source).read()
    except (UnusableModel, PictureError, ArgumentTypeError, OSError, MemoryError):
        raise
    except (json.JSONDecodeError, UnicodeDecodeError, struct.error) as error:
        line = f" (see its line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise UnusableModel(f"it is empty, cut off or not glTF{line}") from None
    except Exception as error:  # trimesh checks nothing, so damage can surface as any error
        raise UnusableModel(f"it is damaged, or is not glTF ({error!r:.100})") from None


def _split(data: bytes) -> tuple[Json, memoryview]:
    """Return the JSON, and the binary chunk that a .glb file has after it."""
    if not data.startswith(b"glTF"):
        return json.loads(data), memoryview(b"")
    version, total, length = struct.unpack_from("<III", data, 4)
    if version != 2:
        raise UnusableModel("only version 2 of glTF can be read")
    if total > len(data):
        raise UnusableModel(f"it is cut off after {len(data):,} of its {total:,} bytes")
    return json.loads(data[20 : 20 + length]), memoryview(data)[28 + length :]


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tree, self.chunk = _split(read_bytes(source.path))
        self._check_support()
        self.buffers = [self._read_buffer(each) for each in self.tree.get("buffers", [])]
        self.textures: dict[tuple[int | None, int | None], Texture] = {}

    def read(self) -> list[Placed]:
        from trimesh.exchange.gltf import load_gltf

        primitives = self._prepare()
        if not primitives:
            return []
        names = [str(index) for index in range(len(self.buffers))]
        text = json.dumps(self.tree | {"buffers": [{"uri": name} for name in names]})
        files: Any = dict(zip(names, self.buffers, strict=True))
        scene = load_gltf(BytesIO(text.encode()), files, skip_materials=True)
        meshes = {
            name: self._read_mesh(primitive, arrays)
            for primitive, (name, arrays) in zip(primitives, scene["geometry"].items(), strict=True)
        }
        if "scenes" not in self.tree:
            return [(mesh, np.eye(4)) for mesh in meshes.values()]
        world, placed = {scene["base_frame"]: np.eye(4)}, []
        for edge in scene["graph"]:  # parents come first
            matrix = world[edge["frame_to"]] = world[edge["frame_from"]] @ edge["matrix"]
            if "geometry" in edge:
                placed.append((meshes[edge["geometry"]], matrix))
        return placed

    def _check_support(self) -> None:
        if not str(self.tree["asset"]["version"]).startswith("2"):
            raise UnusableModel("only version 2 of glTF can be read")
        required = self.tree.get("extensionsRequired", [])
        for name in sorted({*required, *self.tree.get("extensionsUsed", [])} - EXTENSIONS):
            if name in required and not name.startswith(COSMETIC):
                raise UnusableModel(f"it needs the extension {name}; export it again without")
            self.source.notice(f"the extension {name} is ignored")
        self._notice_ignored(self.tree)

    def _notice_ignored(self, fields: Json) -> None:
        for key, notice in IGNORED.items():
            if fields.get(key):
                self.source.notice(notice)

    def _read_buffer(self, buffer: Json) -> memoryview:
        uri = buffer.get("uri")
        if uri is None:
            return self.chunk
        if uri.startswith("data:"):
            return memoryview(b64decode(uri.partition(",")[2]))
        if path := self.source.find(unquote(uri)):
            data, total = read_bytes(path), buffer.get("byteLength", 0)
            if len(data) < total:
                raise UnusableModel(
                    f"{path.name} is cut off after {len(data):,} of its {total:,} bytes"
                )
            return memoryview(data)
        raise UnusableModel(f"its geometry is in {unquote(uri)!r}, which was not found beside it")

    def _prepare(self) -> list[Json]:
        """Leave only triangles in the tree, and return their primitives in trimesh's order."""
        meshes = self.tree.get("meshes", [])
        for mesh in meshes:
            mesh["primitives"] = [each for each in mesh["primitives"] if self._can_draw(each)]
        for node in self.tree.get("nodes", []):
            node.pop("camera", None)  # trimesh would drop the node, with all its children
            if "mesh" in node and not meshes[node["mesh"]]["primitives"]:
                del node["mesh"]
        primitives = [each for mesh in meshes for each in mesh["primitives"]]
        for primitive in primitives:
            primitive.pop("extensions", None)
            named = primitive["attributes"]
            slot = _colors(self._material(primitive))[1]
            number = _transform(slot).get("texCoord", slot.get("texCoord", 0))
            # trimesh hands over a name that starts with "_" untouched.
            names = {"_normals": "NORMAL", "_uv": f"TEXCOORD_{number}", "_colors": "COLOR_0"}
            kept = {new: named[old] for new, old in names.items() if old in named}
            primitive["attributes"] = {"POSITION": named["POSITION"], **kept}
            for index in [*primitive["attributes"].values(), primitive.get("indices")]:
                accessor = self.tree["accessors"][index] if index is not None else {}
                if "sparse" in accessor:
                    raise UnusableModel("it has sparse accessors; export it again without")
                check_limit(accessor.get("count", 0), 3 * MOST_TRIANGLES, "items in one array")
            if primitive.get("mode") == FAN:  # trimesh skips fans, so it gets a strip
                primitive.update(mode=STRIP, was_fan=True)
        return primitives

    def _can_draw(self, primitive: Json) -> bool:
        self._notice_ignored(primitive)
        mode = primitive.get("mode", TRIANGLES)
        if mode not in (TRIANGLES, STRIP, FAN):
            self.source.notice(NO_LINES)
            return False
        return "POSITION" in primitive["attributes"]

    def _material(self, primitive: Json) -> Json:
        return self.tree["materials"][primitive["material"]] if "material" in primitive else {}

    def _read_mesh(self, primitive: Json, loaded: Json) -> Mesh:
        arrays = {"POSITION": loaded["vertices"], **loaded.get("vertex_attributes", {})}
        for name, array in arrays.items():
            if self.tree["accessors"][primitive["attributes"][name]].get("normalized"):
                arrays[name] = np.maximum(array / np.iinfo(array.dtype).max, -1)
            if array.shape[1:] not in {"_uv": [(2,)], "_colors": [(3,), (4,)]}.get(name, [(3,)]):
                raise UnusableModel(f"its {name.strip('_').lower()} data have the wrong type")
        fields, uv = self._material(primitive), arrays.get("_uv")
        if uv is not None and (transform := _transform(_colors(fields)[1])):
            angle = transform.get("rotation", 0)
            turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
            uv = (uv * transform.get("scale", 1)) @ turn + transform.get("offset", 0)
        if "material" in primitive:
            material = self._read_material(fields, has_uv=uv is not None)
        else:
            material = Material() if "_colors" in arrays else PLAIN
        normals, colors = arrays.get("_normals"), arrays.get("_colors")
        faces = _strip_to_fan(loaded["faces"]) if "was_fan" in primitive else loaded["faces"]
        return Mesh(arrays["POSITION"], faces, material, normals, uv, colors)

    def _read_material(self, fields: Json, has_uv: bool) -> Material:
        pbr = fields.get("pbrMetallicRoughness", {})
        self._notice_ignored(fields | pbr)
        if any(fields.get("emissiveFactor", [])):
            self.source.notice(IGNORED["emissiveTexture"])
        (red, green, blue, alpha), slot = _colors(fields)
        if slot and not has_uv:
            self.source.notice(NO_COORDINATES)
        roughness, metallic = pbr.get("roughnessFactor", 1), pbr.get("metallicFactor", 1)
        if "metallicRoughnessTexture" in pbr or _older_material(fields):
            roughness, metallic = 0.5, 0  # without their maps, the factors mean little
        cutoffs = {"MASK": fields.get("alphaCutoff", 0.5), "BLEND": TRANSLUCENT, "OPAQUE": OPAQUE}
        return Material(
            (float(red), float(green), float(blue), float(alpha)),
            self._read_texture(self.tree["textures"][slot["index"]]) if slot and has_uv else WHITE,
            float(roughness),
            float(metallic),
            float(cutoffs[fields.get("alphaMode") or "OPAQUE"]),
            bool(fields.get("doubleSided")),
        )

    def _read_texture(self, fields: Json) -> Texture:
        image = fields.get("extensions", {}).get("EXT_texture_webp", fields).get("source")
        key = image, fields.get("sampler")
        if key not in self.textures:
            pixels = None if image is None else self._read_image(image)
            sampler = self.tree["samplers"][fields["sampler"]] if "sampler" in fields else {}
            u, v = (WRAPS[sampler.get(name, REPEAT)] for name in ("wrapS", "wrapT"))
            smooth = sampler.get("magFilter") != NEAREST
            self.textures[key] = WHITE if pixels is None else Texture(pixels, u, v, smooth)
        return self.textures[key]

    def _read_image(self, index: int) -> np.ndarray | None:
        image = self.tree["images"][index]
        if "bufferView" in image:
            view = self.tree["bufferViews"][image["bufferView"]]
            data = self.buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]
        elif image["uri"].startswith("data:"):
            data = self._read_buffer(image)
        else:
            return self.source.find_picture(unquote(image["uri"]))
        return self.source.decode_picture(data, f"image {index}")


def _strip_to_fan(strip: np.ndarray) -> np.ndarray:
    fan = strip.copy()
    fan[1::2] = fan[1::2, ::-1]  # trimesh reverses every other triangle of a strip
    fan[:, 0] = fan[:1, 0]
    return fan


def _older_material(material: Json) -> Json:
    return material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})


def _colors(material: Json) -> tuple[list[float], Json]:
    """Return a material's colour, and the reference to its colour texture."""
    fields, name = material.get("pbrMetallicRoughness", {}), "baseColor"
    if older := _older_material(material):
        fields, name = older, "diffuse"
    return fields.get(f"{name}Factor", [1, 1, 1, 1]), fields.get(f"{name}Texture", {})


def _transform(slot: Json) -> Json:
    return slot.get("extensions", {}).get("KHR_texture_transform", {})
