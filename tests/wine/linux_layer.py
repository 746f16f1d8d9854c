"""Show a program under Wine the validation layer of the Linux loader underneath, which is on.

Wine passes that layer's messages up, but lists no layer and refuses a program that asks for one.
"""

import _cffi_backend

NAME = b"VK_LAYER_KHRONOS_validation"
VERSION = 1 << 22 | 4 << 12


class Loader:
    def __init__(self, real):
        self.real = real

    def __getattr__(self, name):
        return getattr(self.real, name)

    def vkEnumerateInstanceLayerProperties(self, count, layers):
        count[0] = 1
        if layers:
            layers[0].layerName, layers[0].specVersion = NAME, VERSION
        return 0

    def vkCreateInstance(self, info, allocator, instance):
        asked, info.enabledLayerCount = info.enabledLayerCount, 0
        result = self.real.vkCreateInstance(info, allocator, instance)
        info.enabledLayerCount = asked
        return result


class FFI(_cffi_backend.FFI):
    def dlopen(self, name):
        return Loader(super().dlopen(name))


_cffi_backend.FFI = FFI
