"""Generate, from the Vulkan registry, the binding's functions and tables and its type stubs.

A build does this. A script does it only if it finds them missing, cut short or out of date.
"""

from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from vksteps.files import replacing

_HERE = Path(__file__).resolve().parent
MODULE = _HERE.parent / "generated.py"
STUBS = _HERE.parents[2] / "vulkan-stubs" / "__init__.pyi"  # beside vksteps, so on the same path


def find_package() -> ModuleSpec:
    """Find `vulkan` without importing it, which would need the Vulkan loader even for a build."""
    if not (spec := PathFinder.find_spec("vulkan")):
        raise ModuleNotFoundError("No module named 'vulkan'", name="vulkan")
    return spec


def _last_line() -> str:
    version = Path(str(find_package().origin))
    sources = b"".join(path.read_bytes() for path in [version, *sorted(_HERE.glob("*.py"))])
    checksum = int.from_bytes(sources) % (2**64 - 59)  # by a prime; hashlib is slow to load
    return f"# Made by vksteps.binding.generator {checksum:016x}. Edits are lost.\n"


def generate() -> dict[Path, str]:
    from vksteps.binding.generator import facts, module, stubs

    api = facts.read()
    return {STUBS: stubs.write(api) + _last_line(), MODULE: module.write(api) + _last_line()}


def _is_current(path: Path, ending: bytes) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(ending)))
        return file.read() == ending


def update() -> None:
    ending = _last_line().encode()
    if not (_is_current(MODULE, ending) and _is_current(STUBS, ending)):
        STUBS.parent.mkdir(exist_ok=True)
        for path, text in generate().items():
            with replacing(path) as scratch:
                scratch.write_bytes(text.encode())
        import py_compile

        py_compile.compile(str(MODULE))  # or, with PYTHONDONTWRITEBYTECODE, every script would
