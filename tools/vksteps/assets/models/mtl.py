"""The materials that an OBJ file names, from its .mtl files."""

from pathlib import Path
import re

import numpy as np
from vksteps.assets.models.model import OPAQUE, TRANSLUCENT, WHITE, Material, Texture
from vksteps.assets.models.source import NO_COORDINATES, NO_LINES, Source, UnusableModel, read_text

# Options such as "-clamp on -s 2 2 1", then a file's name, which may hold spaces.
_MAP = r"((?:-[a-z]+(?:\s+(?:on|off|[a-z]|[-+.\de]+)(?=\s))+\s+)*)(.*)"
_MAPS = ("map_", "bump", "disp", "norm", "refl")


def _statements(text: str, keywords: str) -> list[tuple[str, str]]:
    """Return keywords and what follows them. In "Material #2", the # starts no comment."""
    found = re.findall(rf"\n[ \t]*+({keywords})(?!\S)(.*)", text)
    return [(keyword, re.split(r"\s#(?!\d)", rest)[0].strip()) for keyword, rest in found]


class Materials:
    def __init__(self, source: Source, obj_text: str) -> None:
        self.source = source
        self.defined: dict[str, tuple[dict[str, str], Path]] = {}  # with the folder of the .mtl
        self.textures: dict[tuple[Path, str, str], Texture] = {}
        statements = _statements(obj_text, "mtllib|usemtl|l|p")
        for keyword, rest in dict.fromkeys(statements):
            if keyword == "mtllib":  # one file with spaces in its name, or several files
                for name in [rest] if source.find(rest) else re.split(r"(?i)(?<=\.mtl)\s+", rest):
                    self._read_library(name)
            elif keyword != "usemtl":
                source.notice(NO_LINES)
        used = ["", *(rest for keyword, rest in statements if keyword == "usemtl")]
        if len(self.defined) == 1:  # exporters leave usemtl out when there is no choice
            used[0] = next(iter(self.defined))
        self.names = list(dict.fromkeys(used))
        numbers = {name: number for number, name in enumerate(self.names)}
        # The material before any usemtl, then after each.
        self.numbers = np.array([numbers[name] for name in used])

    def _read_library(self, name: str) -> None:
        if not (path := self.source.find(name)):
            self.source.notice_missing("material file", name, "its parts are grey")
        elif not (statements := _statements(read_text(path), r"\w+")):
            self.source.notice(f"{path.name} has no materials, or is not text in UTF-8")
        else:
            fields: dict[str, str] = {}
            for keyword, rest in statements:
                if keyword.lower() == "newmtl":
                    self.defined[rest] = (fields := {}), path.parent
                fields[keyword.lower()] = rest

    def read(self, number: int, has_uv: bool, has_colors: bool) -> Material:
        name = self.names[number]
        if name and self.defined and name not in self.defined:
            self.source.notice(f"the material {name!r} is not defined, so it is grey")
        fields, folder = self.defined.get(name, ({}, Path()))
        maps = {key: _split_map(rest) for key, rest in fields.items() if key.startswith(_MAPS)}
        options, file = maps.pop("map_kd", ([], ""))
        cut_out = "map_d" in maps and maps["map_d"][1] == file
        if maps.keys() - ({"map_d"} if cut_out else set()):
            self.source.notice("only the colour texture (map_Kd) of a material is used")
        if file and not has_uv:
            self.source.notice(NO_COORDINATES)
        texture = self._read_texture(folder, file, options) if file and has_uv else WHITE
        # Some exporters write "Tr 1" for opaque, and nobody means "invisible".
        alpha = _numbers(fields, "d", 1 - _numbers(fields, "tr", 0)[0] or 1)[0]
        # Exporters write any Kd beside a texture, even black, and mean the texture alone.
        color = [1.0] if texture is not WHITE or has_colors else _numbers(fields, "kd", 0.6)
        shininess = _numbers(fields, "ns", 0)[0]
        return Material(
            (*(3 * color)[:3], alpha),  # one number is a grey
            texture,
            roughness=1 - min(shininess / 1000, 0.8) ** 0.5 if shininess > 0 else 0.6,
            cutoff=TRANSLUCENT if alpha < 1 else 0.5 if cut_out else OPAQUE,
            double_sided=True,  # OBJ has no way to say that a side may be left out
        )

    def _read_texture(self, folder: Path, name: str, options: list[str]) -> Texture:
        if {"-s", "-o"} & set(options):
            self.source.notice("the -s and -o options of a texture are ignored")
        wrap = "clamp" if "-clamp on" in " ".join(options) else "repeat"
        if (key := (folder, name, wrap)) not in self.textures:
            home = folder if self.source.find(name, folder) else self.source.path.parent
            pixels = self.source.find_picture(name, home)
            self.textures[key] = WHITE if pixels is None else Texture(pixels, wrap, wrap)
        return self.textures[key]


def _split_map(text: str) -> tuple[list[str], str]:
    options, name = re.split(_MAP, text, maxsplit=1)[1:3]
    return options.split(), name


def _numbers(fields: dict[str, str], keyword: str, default: float) -> list[float]:
    try:
        return [float(word) for word in fields.get(keyword, "").split() or [str(default)]]
    except ValueError:
        raise UnusableModel(f"a material has {fields[keyword]!r} in place of numbers") from None
