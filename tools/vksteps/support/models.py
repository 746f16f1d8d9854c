"""glTF and OBJ files as NumPy arrays, and the model that chapter 10 draws by default."""

from vksteps.assets.models import load_model
from vksteps.assets.models.model import VERTEX, Material, Model, Part, Texture
from vksteps.assets.scenery.tea_set import make_tea_set

__all__ = ["VERTEX", "Material", "Model", "Part", "Texture", "load_model", "make_tea_set"]
