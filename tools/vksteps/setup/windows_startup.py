"""Show Windows the Vulkan stack in this environment. Set-up installs this as sitecustomize.py.

The loader there looks for layers and drivers in the registry, which set-up leaves alone.
"""

import os
from pathlib import Path
import site
import sys

_LIBRARY = Path(sys.prefix, "Library")
_PROGRAMS = str(_LIBRARY / "bin")  # holds the loader, the layer and the layer's manifest

if _PROGRAMS not in os.get_exec_path():
    os.environ["PATH"] = os.pathsep.join([_PROGRAMS, *os.get_exec_path()])
# The loader ignores these two if the reader has set VK_LAYER_PATH or VK_DRIVER_FILES.
os.environ.setdefault("VK_ADD_LAYER_PATH", _PROGRAMS)
for _driver in _LIBRARY.glob("share/vulkan/icd.d/lvp_*.json"):  # not the experimental one beside it
    os.environ.setdefault("VK_ADD_DRIVER_FILES", str(_driver))
# What `pip install --user` gave another Python would take the place of this one's packages.
sys.path[:] = [folder for folder in sys.path if folder != site.getusersitepackages()]
