"""The model and the sky that chapter 20 draws by default."""

from vksteps.assets.scenery.festival import make_dusk, make_festival

__all__ = ["make_dusk", "make_festival"]
