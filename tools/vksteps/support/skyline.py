"""The shapes, plots and facades of chapter 14's city."""

from vksteps.assets.scenery.skyline import SHAPES, paint_facade, place_buildings, shape_mesh

__all__ = ["SHAPES", "paint_facade", "place_buildings", "shape_mesh"]
