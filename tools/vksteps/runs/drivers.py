"""Which driver a run gets, and what that driver really is."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
import json
import os
from pathlib import Path
import subprocess
import sys
from typing import Any

Changes = Mapping[str, str | None]  # of the environment; None removes a variable

_CPU_MANIFESTS = "*lvp*,*swiftshader*"  # where to look first; `is_cpu` has the last word


def changed_environment(changes: Changes) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **changes}.items() if value is not None}


def bundled_manifest() -> Path | None:
    """That of the CPU driver which set-up installs. Conda on Windows puts it under Library."""
    folders = (Path(sys.prefix, each, "share/vulkan/icd.d") for each in ("", "Library"))
    return next((path for each in folders for path in sorted(each.glob("lvp_icd*.json"))), None)


def find_cpu_manifest() -> Path | None:
    """That of the driver on which devices are simulated."""
    chosen = map(Path, os.environ.get("VK_DRIVER_FILES", "").split(os.pathsep))
    installed = sorted(Path("/usr/share/vulkan/icd.d").glob("*.json"))
    for path in filter(None, [*chosen, bundled_manifest(), *installed]):
        if any(map(path.match, _CPU_MANIFESTS.split(","))) and path.is_file():
            return path
    return None


def bundled_driver() -> dict[str, str]:
    """The variables that pin the bundled driver, unless the user chose another."""
    manifest = bundled_manifest()
    chosen = os.environ.get("VK_DRIVER_FILES") or os.environ.get("VK_ICD_FILENAMES") or manifest
    return {"VK_DRIVER_FILES": str(manifest)} if manifest and Path(chosen or "") == manifest else {}


def cpu_driver() -> Changes | None:
    """What leaves a program no device but a CPU, so that no mistake can take a screen down."""
    only_cpus = {"VK_LOADER_DRIVERS_SELECT": _CPU_MANIFESTS}
    manifest = bundled_manifest()
    unchosen = {"VK_DRIVER_FILES": str(manifest) if manifest else None, "VK_ICD_FILENAMES": None}
    candidates: list[Changes] = [bundled_driver(), only_cpus, {**only_cpus, **unchosen}]
    return next(filter(is_cpu, candidates), None)


def is_cpu(changes: Changes) -> bool:
    """Observed, since a loader may ignore the variables, as it does for an administrator."""
    return {device["is_cpu"] for device in observe(changes).get("devices", [])} == {True}


def observe(changes: Changes) -> dict[str, Any]:
    """The loader's variables, and the layers and devices that it then offers."""
    variables = changed_environment(changes).items()
    return _observe(tuple(sorted(each for each in variables if each[0].startswith("VK_"))))


@cache
def _observe(variables: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    """In another process, which a broken driver may crash."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("VK_")}
    command = [sys.executable, "-P", "-c", f"import {__name__} as module; module._report()"]
    with suppress(subprocess.SubprocessError, IndexError, ValueError):
        said = subprocess.run(command, env=env | dict(variables), capture_output=True, timeout=120)
        return {"variables": variables, **json.loads(said.stderr.splitlines()[-1])}
    return {"variables": variables}


def _report() -> None:
    import vksteps.support  # noqa: F401  repairs the binding
    import vulkan as vk

    offered = {each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)}
    portable = [*offered & {"VK_KHR_portability_enumeration"}]  # or MoltenVK would stay hidden
    flags = vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if portable else 0
    info = vk.VkInstanceCreateInfo(flags=flags, ppEnabledExtensionNames=portable)
    physicals = vk.vkEnumeratePhysicalDevices(vk.vkCreateInstance(info, None))
    devices = [
        {
            "is_cpu": each.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
            "build": [each.deviceName, each.driverVersion, list(each.pipelineCacheUUID)],
        }
        for each in map(vk.vkGetPhysicalDeviceProperties, physicals)
    ]
    layers = sorted(map(repr, vk.vkEnumerateInstanceLayerProperties()))
    found = {"loader": vk.vkEnumerateInstanceVersion(), "layers": layers, "devices": devices}
    print(f"\n{json.dumps(found)}", file=sys.stderr, flush=True)
    os._exit(0)  # before a driver can print more
