"""Compile GLSL to SPIR-V with glslc, and cache the result by content."""

from contextlib import suppress
import os
from pathlib import Path
import sys
from types import FrameType

from vksteps.remedies import remedy

# For Vulkan 1.3, glslc writes instructions that need features which the chapters do not enable.
_OPTIONS = ["--target-env=vulkan1.2"]
_BOOLEANS = {"False": 0, "True": 1}  # as #if wants them


def compile_shader(name: str, **defines: float | str) -> bytes:
    """Return the SPIR-V of the script's shader `name`, with each of `defines` as a macro."""
    import hashlib

    from vksteps.paths import CACHE

    path = _find(name)
    try:
        source = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        sys.exit(f"Cannot read {path}: {error.strerror}")
    if "\0" in source:
        sys.exit(f"Cannot read {path}: it may be UTF-16. Save it as UTF-8.")
    options = [*_OPTIONS, f"-fshader-stage={path.suffix[1:]}"]
    options += [f"-D{macro}={_BOOLEANS.get(str(value), value)}" for macro, value in defines.items()]
    key = hashlib.sha256(repr((source, options)).encode())
    if "#include" in source:
        for neighbour in sorted(filter(Path.is_file, path.parent.rglob("*"))):
            key.update(neighbour.read_bytes())
    cached = CACHE / "shaders" / f"{key.hexdigest()}.spv"
    with suppress(OSError):
        if code := cached.read_bytes():  # a power cut can leave the file empty
            return code
    code = _run_compiler(path, source, options)
    with suppress(OSError):  # a read-only cache only costs time
        cached.parent.mkdir(parents=True, exist_ok=True)
        partial = cached.with_suffix(f".{os.getpid()}")
        partial.write_bytes(code)
        partial.replace(cached)
    return code


def _find(name: str) -> Path:
    """Look beside each calling script, then in the book's folder for its chapter."""
    frame: FrameType | None = sys._getframe(2)
    while frame:
        folder = Path(frame.f_code.co_filename).resolve().parent
        for shaders in (folder / "shaders", folder.parent.parent / "shaders" / folder.name):
            if (shaders / name).is_file():
                return shaders / name
        frame = frame.f_back
    sys.exit(f"The shader {name} was not found. It belongs in a shaders folder beside the script.")


def _run_compiler(path: Path, source: str, options: list[str]) -> bytes:
    import subprocess

    from vksteps.paths import find_program

    compiler = find_program("glslc")
    if compiler is None:
        sys.exit(f"The shader compiler glslc was not found. {remedy('compiler')}")
    command = [compiler, *options, "-I", str(path.parent), "-o", "-", "-"]
    result = subprocess.run(command, input=source.encode(), capture_output=True)
    if result.returncode:
        sys.exit(result.stderr.decode(errors="replace").replace("<stdin>", str(path)).strip())
    return result.stdout
