"""Simulated devices: drivers, written in Python, that change what the CPU driver answers.

They sit below the loader and the validation layer, so the layer holds a script to the simulated
limits, formats and memory types. What the layer does not check, they check themselves.
"""

# Those that a reader may ask for. They are defined in devices.py, which is slow to import.
DESCRIPTIONS = {
    "discrete": "a graphics card",
    "minimum": "a device that offers only what Vulkan guarantees",
    "mac": "a Mac",
    "wayland": "a Wayland desktop",
}
