"""The functions that earlier chapters settled, unchanged, one topic to a module."""

import vksteps.support  # noqa: F401  It repairs `vulkan`, so it comes before any module here.
