"""The labelled pictures of chapters 11, 12, 15 and 24."""

from vksteps.assets.charts import Lane, Survey, bars, blocks, regions, timeline

__all__ = ["Lane", "Survey", "bars", "blocks", "regions", "timeline"]
