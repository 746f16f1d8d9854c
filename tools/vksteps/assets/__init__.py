"""Pictures and models as NumPy arrays. Nothing here is about Vulkan."""
