"""The scenes that chapter 22 traces."""

from vksteps.assets.scenery.glassware import add_floor, lay_table

__all__ = ["add_floor", "lay_table"]
