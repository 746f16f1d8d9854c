"""Check each part of the Vulkan stack in turn, and say how to fix the ones that fail."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
import json
import os
from pathlib import Path
import platform
import re
import subprocess
import sys
from typing import Any, Literal

from vksteps.remedies import remedy
from vksteps.runs.display import DisplayError, has_display, virtual_display

PATIENCE = 60  # seconds for one probe
BINDING = "1.3.275.1"
# A driver in the loader's log: listed after a search, or named just before it is loaded.
_MANIFEST = re.compile(r"DRIVER: +(?:Found ICD manifest file )?(.*?\.json)(?:, version|$)", re.M)


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL", "skip"]
    part: str
    text: str


@dataclass(frozen=True)
class Probe:
    """What one of probes.py's experiments found, or why it failed."""

    found: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    crashed: bool = False
    log: str = ""


def probe(name: str, **variables: str) -> Probe:
    try:
        result = subprocess.run(
            [sys.executable, "-P", "-m", "vksteps.doctor.probes", name],
            env=os.environ | variables,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired as late:
        log = (late.stderr or b"").decode(errors="replace")
        return Probe(error=f"It hangs: no answer in {PATIENCE} s.", crashed=True, log=log)
    if result.returncode not in (0, 1):
        return Probe(error="It crashes.", crashed=True, log=result.stderr)
    if result.returncode:
        last = result.stderr.strip().rpartition("\n")[2]
        return Probe(error=last.partition(" To fix it,")[0] or "It fails.", log=result.stderr)
    answer = next(line for line in result.stdout.splitlines() if line.startswith('{"'))
    return Probe(found=json.loads(answer), log=result.stderr)


def failure(part: str, cause: str, missing: str) -> Finding:
    return Finding("FAIL", part, f"{cause}\n{remedy(missing)}")


def dotted(version: list[int]) -> str:
    return ".".join(map(str, version))


def describe(found: dict[str, Any]) -> str:
    return f"{dotted(found['version'])}  {found['file']}".strip()


def check_packages() -> Finding:
    result = probe("packages")
    if result.error:
        return failure("packages", result.error, "package")
    if result.found["vulkan"] != BINDING:
        cause = f"vulkan is {result.found['vulkan']}, and the chapters need {BINDING}."
        return failure("packages", cause, "package")
    return Finding("ok", "packages", ", ".join(map(" ".join, result.found.items())))


def check_loader() -> Finding:
    result = probe("loader")
    if result.error:
        return failure("loader", result.error, "loader")
    if result.found["version"] < [1, 3]:
        return failure("loader", f"{describe(result.found)} is older than 1.3.", "loader")
    return Finding("ok", "loader", describe(result.found))


def check_drivers(together: Probe) -> Iterator[Finding]:
    """Try alone each driver that the loader's log names, to tell which of them is at fault."""
    named = _MANIFEST.findall(together.log)
    manifests = [path for path in dict.fromkeys(named) if os.path.exists(path)]
    with ThreadPoolExecutor() as pool:
        alone = pool.map(lambda path: probe("devices", VK_DRIVER_FILES=path), manifests)
    idle = []
    for path, result in zip(manifests, alone, strict=True):
        if result.crashed:
            fix = f"reinstall it, or set VK_LOADER_DRIVERS_DISABLE={Path(path).name}"
            if together.crashed:
                yield Finding("FAIL", "driver", f"{path}\n{result.error} To fix it, {fix}.")
        elif result.found.get("devices"):
            yield Finding("ok", "driver", path)
        else:
            idle.append(Path(path).name)
    if idle:
        yield Finding("note", "driver", f"No device here for {', '.join(idle)}.")
    if not manifests and together.error:
        yield failure("driver", "None was found.", "driver")


def check_devices(together: Probe) -> Iterator[Finding]:
    devices = together.found["devices"]
    usable = [device for device in devices if device["version"] >= [1, 3]]
    for index, device in enumerate(devices):
        text = f"{index}: {device['name']}, Vulkan {dotted(device['version'])}"
        if device in usable:
            yield Finding("ok", "device", text)
        else:
            yield Finding("note", "device", f"{text}, which is too old")
    if not usable:
        yield failure("device", "None has Vulkan 1.3.", "driver")
    elif all(device["cpu"] for device in usable):
        text = "The chapters will run on the CPU. If you have a GPU, install its current driver."
        yield Finding("note", "device", text)


def check_layer() -> Finding:
    result = probe("layer")
    if result.error:
        return failure("validation", result.error, "layer")
    if result.found["version"] < [1, 4]:
        text = "It works, but misses some mistakes that the book shows. `make setup` has a new one."
        return Finding("note", "validation", f"{describe(result.found)}\n{text}")
    return Finding("ok", "validation", describe(result.found))


def check_compiler() -> Finding:
    result = probe("compiler")
    if result.error:
        return failure("compiler", result.error, "compiler")
    return Finding("ok", "compiler", result.found["file"])


def check_glfw() -> Finding:
    result = probe("glfw_version")
    if result.error:
        return failure("GLFW", result.error, "package")
    return Finding("ok", "GLFW", dotted(result.found["version"]))


def check_window() -> Finding:
    with ExitStack() as stack:
        try:
            screen = {} if has_display() else stack.enter_context(virtual_display())
        except DisplayError as error:
            return Finding("FAIL", "window", f"There is no display.\n{error}")
        result = probe("window", **screen)
    if result.error:
        return failure("window", result.error, "display")
    if not result.found["devices"]:
        return failure("window", "It opens, but no device can draw to it.", "driver")
    if screen:
        text = "There is no display. `vksteps run` opens windows on a virtual one, which works."
        return Finding("note", "window", text)
    return Finding("ok", "window", f"drawn by {'; '.join(result.found['devices'])}")


def examine() -> Iterator[Finding]:
    """Check from the bottom up, and skip a part that rests on one that failed."""
    yield check_packages()
    yield (loader := check_loader())
    has_instance = False
    if loader.verdict == "FAIL":
        yield Finding("skip", "driver", "needs the loader")
        yield Finding("skip", "device", "needs the loader")
    else:
        together = probe("devices", VK_LOADER_DEBUG="driver")
        yield from (drivers := list(check_drivers(together)))
        has_instance = not together.error
        if has_instance:
            yield from check_devices(together)
        elif any(driver.verdict == "FAIL" for driver in drivers):
            yield Finding("skip", "device", "needs a driver")
        else:
            yield failure("device", f"None can be opened. {together.error}", "driver")
    yield check_layer() if has_instance else Finding("skip", "validation", "needs a device")
    yield check_compiler()
    yield (glfw := check_glfw())
    if has_instance and glfw.verdict == "ok":
        yield check_window()
    else:
        yield Finding("skip", "window", "needs a device and GLFW")


def main() -> int:
    print(f"Python {platform.python_version()} on {platform.system()}: {sys.executable}\n")
    failures = 0
    for finding in examine():
        label = f"{finding.verdict:<6}{finding.part:<12}"
        print(label + finding.text.replace("\n", "\n" + " " * len(label)), flush=True)
        failures += finding.verdict == "FAIL"
    print("\nFix each FAIL, from the top." if failures else "\nEverything is ready.")
    return 1 if failures else 0
