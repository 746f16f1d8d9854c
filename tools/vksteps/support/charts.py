"""The labelled pictures of chapters 11, 12 and 15."""

from vksteps.assets.charts import Lane, Survey, bars, blocks, timeline

__all__ = ["Lane", "Survey", "bars", "blocks", "timeline"]
