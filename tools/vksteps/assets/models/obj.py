"""Read Wavefront OBJ with Assimp, which parses the text in C++ and splits concave polygons."""

from pathlib import Path
import re
from tempfile import TemporaryDirectory
from typing import Any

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
    APPROXIMATE_ALPHA,
    MOST_TEXTURES,
    NO_COORDINATES,
    Source,
    UnusableModel,
    check_limit,
    read_bytes,
)

DIFFUSE, OPACITY = 1, 8  # Assimp's numbers for map_Kd and map_d


def read_obj(source: Source) -> list[Placed]:
    text, count = re.subn(r"\n[lp] .*", "", _read_text(source.path))
    if count:
        source.notice("points and lines are not drawn")
    faces = text.count("\nf ")
    if not faces:
        return []
    check_limit(faces, MOST_TRIANGLES, "faces")
    libraries = _find_libraries(source, text)
    materials = "".join(map(_read_text, libraries))
    if "\ufffd" in materials or re.search(r"\nmtllib .*\ufffd", text):
        source.notice("its text is not UTF-8, so a file with accents in its name will not be found")
    # Some exporters write "Tr 1" for opaque, and nobody means "invisible".
    materials = re.sub(r"\nTr +1\.?0* *(?=\n)", "", materials)
    # Assimp gives the last material to faces that name none, which is a fair guess only for one.
    start = "\nusemtl DefaultMaterial" if materials.count("\nnewmtl ") > 1 else ""
    text = "mtllib model.mtl" + start + _mark_uncolored(re.sub(r"\nmtllib .*", "", text))
    scene = _parse(text, materials)
    if _is_far_off(scene):
        scene = _parse(_move_to_origin(text), materials)
    reader = _Materials(source, libraries, materials)
    meshes = [each for each in scene.meshes if each.num_faces]
    return [(_read_mesh(m, scene.materials[m.material_index], reader), np.eye(4)) for m in meshes]


def _read_text(path: Path) -> str:
    """Return the text in the one form that Assimp reads rightly, with a line break at each end."""
    data = read_bytes(path)
    if b"\0" in data[:100]:
        raise UnusableModel(f"{path.name} is not UTF-8 text")
    text = "\n" + data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\t", " ").replace("\\\n", " ")
    text = re.sub(r"\n +", "\n", re.sub(r"#(?<=\s#).*", "", text))
    return re.sub(r" \.(?=\d)", " 0.", text) + "\n"


def _find_libraries(source: Source, text: str) -> list[Path]:
    found = []
    for line in dict.fromkeys(re.findall(r"\nmtllib +(.*\S)", text)):
        # One line can name a file with spaces in it, or several files.
        for name in [line] if source.find(line) else re.split(r"(?<=\.mtl) +", line):
            if path := source.find(name):
                found.append(path)
            else:
                source.notice(f"the material file {name!r} was not found, so its parts are grey")
    return found


def _mark_uncolored(text: str) -> str:
    """Where some vertices have colours, Assimp paints the rest black. Make those negative."""
    if not re.search(r"\nv(?: +\S++){6}", text):
        return text
    return re.sub(r"(\nv(?: +\S++){3}) *(?=\n)", r"\1 -1 -1 -1", text)


def _parse(text: str, materials: str) -> Any:
    import assimp_py

    flags = assimp_py.Process_Triangulate | assimp_py.Process_JoinIdenticalVertices
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.obj")
        path.write_bytes(text.encode())
        path.with_suffix(".mtl").write_bytes(
            f"# Assimp refuses a short file.\n{materials}".encode()
        )
        try:
            return assimp_py.import_file(str(path), flags)
        except RuntimeError as error:
            reason = str(error).partition("': ")[2]
            raise UnusableModel(f"it is damaged ({reason:.100})") from None
        except ValueError:
            raise UnusableModel("it is damaged (a face has fewer than three corners)") from None


def _is_far_off(scene: Any) -> bool:
    """Whether Assimp's float32 has lost detail, as it does with a surveyor's coordinates."""
    arrays = [np.asarray(mesh.vertices) for mesh in scene.meshes if mesh.num_faces]
    if not arrays:
        return False
    positions = np.concatenate(arrays).reshape(-1, 3).astype(np.float64)
    if not np.isfinite(positions).all():
        return False
    return bool(np.abs(positions[0]).max() > 100 * np.abs(positions - positions[0]).max())


def _move_to_origin(text: str) -> str:
    pieces = re.split(r"\nv +(\S+ +\S+ +\S+)", text)
    try:
        positions = np.array(" ".join(pieces[1::2]).split(), np.float64).reshape(-1, 3)
    except ValueError as error:
        raise UnusableModel(f"it is damaged ({error})") from None
    positions -= np.median(positions, axis=0)
    lines = "\nv %.9g %.9g %.9g|" * len(positions) % tuple(positions.ravel().tolist())
    pieces[1::2] = lines.split("|")[:-1]
    return "".join(pieces)


class _Materials:
    def __init__(self, source: Source, libraries: list[Path], text: str) -> None:
        self.source = source
        self.folders = [*(path.parent for path in libraries), source.path.parent]
        self.defined = set(re.findall(r"\nnewmtl +(.*\S)", text))
        self.textures: dict[tuple[str, str], Texture] = {}
        if re.search(r"\nmap_Kd .*-[so] ", text):
            source.notice("the -s and -o options of a texture are ignored")

    def read(self, fields: dict[str, Any], has_uv: bool, has_colors: bool) -> Material:
        if self.defined and fields["NAME"] not in {*self.defined, "DefaultMaterial"}:
            self.source.notice(f"the material {fields['NAME']!r} is not defined, so it is grey")
        maps, texture = fields["TEXTURES"], WHITE
        if DIFFUSE in maps and has_uv:
            wrap = "clamp" if fields.get("MAPPINGMODE_U_BASE") == 1 else "repeat"
            texture = self._read_texture(maps[DIFFUSE][0].strip(), wrap)
        elif DIFFUSE in maps:
            self.source.notice(NO_COORDINATES)
        cut_out = OPACITY in maps and maps[OPACITY] == maps.get(DIFFUSE)
        if maps.keys() - {DIFFUSE, OPACITY} or (OPACITY in maps and not cut_out):
            self.source.notice("only the colour texture (map_Kd) of a material is used")
        alpha = fields["OPACITY"]
        if alpha < 1:
            self.source.notice(APPROXIMATE_ALPHA)
        # Exporters write any Kd beside a texture, even black, and mean the texture alone.
        color = (1, 1, 1) if texture is not WHITE or has_colors else fields["COLOR_DIFFUSE"][:3]
        shininess = fields["SHININESS"]
        return Material(
            (*color, alpha),
            texture,
            roughness=1 - min(shininess / 1000, 0.8) ** 0.5 if shininess > 0 else 0.6,
            cutoff=TRANSLUCENT if alpha < 1 else 0.5 if cut_out else OPAQUE,
            double_sided=True,  # OBJ has no way to say that a side may be left out
        )

    def _read_texture(self, name: str, wrap: str) -> Texture:
        if (name, wrap) not in self.textures:
            check_limit(len(self.textures) + 1, MOST_TEXTURES, "or more textures")
            folder = next((each for each in self.folders if self.source.find(name, each)), None)
            pixels = self.source.find_picture(name, folder)
            self.textures[name, wrap] = WHITE if pixels is None else Texture(pixels, wrap, wrap)
        return self.textures[name, wrap]


def _read_mesh(mesh: Any, fields: dict[str, Any], materials: _Materials) -> Mesh:
    def rows(data: memoryview) -> np.ndarray:
        return np.asarray(data).reshape(mesh.num_vertices, -1)

    has_colors = bool(mesh.colors) and bool(rows(mesh.colors[0])[:, :3].max() >= 0)
    material = materials.read(fields, bool(mesh.texcoords), has_colors)
    result = Mesh(rows(mesh.vertices), np.asarray(mesh.indices).reshape(-1, 3), material)
    if mesh.normals:
        result.normals = rows(mesh.normals)
    if mesh.texcoords:
        result.uv = rows(mesh.texcoords[0])[:, :2] * [1, -1] + [0, 1]  # OBJ's v points up
    if has_colors:
        srgb = rows(mesh.colors[0])[:, :3]
        srgb = np.where(srgb < 0, 1, srgb / 255 if srgb.max() > 2 else srgb)
        result.colors = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return result
