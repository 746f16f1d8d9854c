"""The light round a scene, for chapter 19: from a panorama, or made."""

from vksteps.assets.scenery.lake import make_sky
from vksteps.assets.sky import Sky, load_sky

__all__ = ["Sky", "load_sky", "make_sky"]
