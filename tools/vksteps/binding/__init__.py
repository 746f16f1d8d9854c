"""The repairs of the `vulkan` package."""
