"""The models that chapters 18 and 19 draw by default."""

from vksteps.assets.scenery.fern import make_tea_with_fern
from vksteps.assets.scenery.still_life import make_balls, make_still_life

__all__ = ["make_balls", "make_still_life", "make_tea_with_fern"]
