"""What a running script needs around its Vulkan calls: arguments, shaders and failures."""
