"""Show Windows the Vulkan stack in this environment. Set-up installs this as sitecustomize.py.

The loader there looks for layers and drivers in the registry, which set-up leaves alone.
"""

import os
from pathlib import Path
import sys

_LIBRARY = Path(sys.prefix, "Library")
_PROGRAMS = str(_LIBRARY / "bin")  # holds the loader, the layer and the layer's manifest

if _PROGRAMS not in os.get_exec_path():
    os.environ["PATH"] = os.pathsep.join([_PROGRAMS, *os.get_exec_path()])
# The loader ignores these two if the reader has set VK_LAYER_PATH or VK_DRIVER_FILES.
os.environ.setdefault("VK_ADD_LAYER_PATH", _PROGRAMS)
os.environ.setdefault(
    "VK_ADD_DRIVER_FILES", os.pathsep.join(map(str, _LIBRARY.glob("share/vulkan/icd.d/*.json")))
)
