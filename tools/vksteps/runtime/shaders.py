"""Compile GLSL to SPIR-V with glslc, and cache the result by content.

glslc is handed copies of a shader and its includes, under plain names. So it reads nothing but what
the cache's key covers, and meets no BOM, nor a name that it could not open on Windows.
"""

from contextlib import suppress
import os
from pathlib import Path
import re
import sys

from vksteps.binding.deferred import outward
from vksteps.remedies import remedy
from vksteps.runtime.errors import ShaderError

# For Vulkan 1.3, glslc writes instructions that need features which the chapters do not enable.
_OPTIONS = ["--target-env=vulkan1.2"]
_BOOLEANS = {"False": 0, "True": 1}  # as #if wants them
_SPACE = r"(?:[ \t]|\\\n|/\*.*?\*/)*"
_INCLUDE = rf'(#{_SPACE}include{_SPACE})(["<])([^">\n]+)[">]'
# Seconds. Files may include each other under #ifndef; without it, glslc fills the memory.
CYCLE_PATIENCE = 8
_COPY = "vksteps-copy-"  # and the file's number


def compile_shader(name: str, **defines: float | str) -> bytes:
    """Return the SPIR-V of the script's shader `name`, with each of `defines` as a macro."""
    from vksteps.paths import CACHE, find_program
    from vksteps.runtime.cached import digest, load, save

    path = _find(name)
    sources, includes = _read_with_includes(path)
    options = [*_OPTIONS, f"-fshader-stage={path.suffix[1:]}"]
    options += [f"-D{macro}={_BOOLEANS.get(str(value), value)}" for macro, value in defines.items()]
    if not (compiler := find_program("glslc")):
        raise ShaderError(f"The shader compiler glslc was not found. {remedy('compiler')}")
    program = os.stat(compiler)  # to ask for its version would take as long as to compile
    recipe = os.path.realpath(compiler), program.st_size, program.st_mtime_ns, options
    key = digest(recipe, *sources.values())
    cached = CACHE / "shaders" / key
    with suppress(LookupError):
        return load(cached, key)
    code = _run_compiler([os.path.abspath(compiler), *options], sources, _find_cycle(includes))
    save(cached, key, code)
    return code


def _find(name: str) -> Path:
    """Look beside each calling script, then in the book's folder for its chapter."""
    for frame in outward(sys._getframe(2)):
        folder = Path(frame.f_code.co_filename).resolve().parent
        for shaders in (folder / "shaders", folder.parent.parent / "shaders" / folder.name):
            if os.path.isfile(shaders / name):
                return shaders / name
    raise ShaderError(
        f"The shader {name} was not found. It belongs in a shaders folder beside the script."
    )


def _read_with_includes(shader: Path) -> tuple[dict[Path, str], dict[Path, list[Path]]]:
    """Return each file's text, which names the others' copies, and what each may include."""
    paths, sources = [shader], {}
    includes: dict[Path, list[Path]] = {}

    def name_the_copy(match: re.Match[str]) -> str:
        directive, bracket, name = match.groups()
        # As glslc does, look for "name" beside the including file first, but not for <name>.
        for folder in [path.parent, shader.parent] if bracket == '"' else [shader.parent]:
            if os.path.isfile(place := folder / name.replace("\\", "/")):
                place = place.parent.resolve() / place.name  # one name, however it was reached
                includes.setdefault(path, []).append(place)
                if place not in paths:
                    paths.append(place)
                return f'{directive}"{_COPY}{paths.index(place)}"'
        return match[0]  # glslc complains of it, unless it is in a comment or a false #if

    for path in paths:  # which grows as includes are found
        try:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ShaderError(f"Cannot read {path}: {error.strerror}") from None
        if "\0" in text:
            raise ShaderError(f"Cannot read {path}: it is not plain text. Save it as UTF-8.")
        sources[path] = re.sub(_INCLUDE, name_the_copy, text)
    return sources, includes


def _find_cycle(includes: dict[Path, list[Path]]) -> list[Path]:
    from graphlib import CycleError, TopologicalSorter

    try:
        TopologicalSorter(includes).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def _run_compiler(command: list[str], sources: dict[Path, str], cycle: list[Path]) -> bytes:
    import subprocess
    from tempfile import TemporaryDirectory

    paths, timeout = list(sources), CYCLE_PATIENCE if cycle else None
    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for number, text in enumerate(sources.values()):
                Path(folder, f"{_COPY}{number}").write_bytes(text.encode())
            files = ["-o", "-", f"{_COPY}0"]
            result = subprocess.run(
                command + files, cwd=folder, capture_output=True, timeout=timeout
            )
    except subprocess.TimeoutExpired:
        circle = " includes ".join(path.name for path in cycle)
        raise ShaderError(f"The includes of {paths[0]} go round in a circle: {circle}.") from None
    except OSError as error:
        raise ShaderError(f"Cannot run glslc on {paths[0]}: {error.strerror}") from None
    if result.returncode or not result.stdout:
        said = result.stderr.decode(errors="replace").strip()
        said = re.sub(rf"{_COPY}(\d+)", lambda copy: str(paths[int(copy[1])]), said)
        raise ShaderError(said or f"Cannot run glslc on {paths[0]}: status {result.returncode}")
    return result.stdout
