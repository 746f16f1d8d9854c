"""Models as NumPy arrays, ready for chapter 10 to draw. Nothing here is about Vulkan."""

from argparse import ArgumentTypeError
from dataclasses import replace
from pathlib import Path
import sys

import numpy as np
from vksteps.assets.models.model import TRANSLUCENT, Model, Texture, assemble
from vksteps.assets.models.source import Source, UnusableModel
from vksteps.assets.pictures import load_picture
from vksteps.runtime.errors import ModelError, PictureError

SLOW_TRIANGLES = 3_000_000
UPRIGHT = {"y": np.eye(4), "z": np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])}


def load_model(path: Path, largest_side: int, texture: Path | None = None, up: str = "y") -> Model:
    """Read a glTF or OBJ file, scaled to fit a ball of radius 1 at the origin.

    What is left out is printed as a notice. A file that cannot be drawn raises ModelError.
    """
    from vksteps.assets.models.gltf import read_gltf
    from vksteps.assets.models.obj import read_obj

    read = {".gltf": read_gltf, ".glb": read_gltf, ".obj": read_obj}.get(path.suffix.lower())
    source = Source(path, largest_side)
    try:
        if read is None:
            raise UnusableModel("it is not .gltf, .glb or .obj. Blender can convert most others")
        placed = read(source)
        if texture:
            picture = Texture(load_picture(texture, largest_side))
            for mesh, _ in placed:
                mesh.material = replace(mesh.material, color=(1, 1, 1, 1), texture=picture)
        model = assemble([(mesh, UPRIGHT[up] @ matrix) for mesh, matrix in placed])
    except (UnusableModel, ArgumentTypeError) as error:
        raise ModelError(f"Cannot draw {path}: {error}.") from None
    except PictureError as error:
        raise ModelError(str(error)) from None
    except OSError as error:
        raise ModelError(f"Cannot read {error.filename or path}: {error.strerror}.") from None
    if any(part.material.cutoff == TRANSLUCENT for part in model.parts):
        source.notice("transparency is approximate: it has five levels, and layers do not add up")
    triangles = sum(part.index_count for part in model.parts) // 3
    if triangles > SLOW_TRIANGLES:
        source.notice(
            f"a CPU driver may run out of time on {triangles:,} triangles; if so, choose a GPU "
            "with --device, or thin the model out with Blender's Decimate modifier"
        )
    for notice in source.notices:
        print(f"Notice: {notice}.", file=sys.stderr)
    return model
