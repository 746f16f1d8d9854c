"""Builds Vulkan objects from tables."""

from .objects import Builder, struct

__all__ = ["Builder", "struct"]
