"""glTF and OBJ files as NumPy arrays, and the models that the chapters draw by default."""

from vksteps.assets.models import load_model
from vksteps.assets.models.model import (
    MAPPED_VERTEX,
    NODE,
    OPAQUE,
    TARGET,
    TRANSLUCENT,
    VERTEX,
    Animation,
    Channel,
    Material,
    Model,
    Part,
    Skin,
    Texture,
)
from vksteps.assets.scenery.tea_set import make_tea_set

__all__ = [
    "MAPPED_VERTEX",
    "NODE",
    "OPAQUE",
    "TARGET",
    "TRANSLUCENT",
    "VERTEX",
    "Animation",
    "Channel",
    "Material",
    "Model",
    "Part",
    "Skin",
    "Texture",
    "load_model",
    "make_tea_set",
]
