"""Write the site into a folder, touching no file that an earlier build did not write."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from vksteps.book import BookError
from vksteps.files import replacing
from vksteps.paths import IS_CLONE, ROOT

MANIFEST = ".vksteps-files"


def default_output() -> Path:
    return (ROOT if IS_CLONE else Path.cwd()) / "site" / "build"


def write_site(out: Path, files: Mapping[str, bytes], prune: bool) -> None:
    """With `prune`, what an earlier build wrote and this one does not is removed."""
    try:
        ours = _read_manifest(out)
        changed = [name for name, data in files.items() if not _holds(out / name, data)]
        for name in changed:
            if name not in ours and (out / name).exists():
                raise BookError(
                    f"{out / name} is in the way, and vksteps did not make it. "
                    "Move it, or choose another folder with --out."
                )
        _write_manifest(out, {*ours, *files})  # first, so that an interrupted build can go on
        for name in changed:
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(files[name])
        if prune:
            for name in ours.difference(files):
                (out / name).unlink(missing_ok=True)
                with suppress(OSError):
                    (out / name).parent.rmdir()
            _write_manifest(out, files)
    except OSError as error:
        raise BookError(f"Cannot write {error.filename or out}: {error.strerror}.") from None


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _read_manifest(out: Path) -> set[str]:
    if not (out / MANIFEST).is_file():
        return set()
    names = (out / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
    return {name for name in names if not Path(name).anchor and ".." not in Path(name).parts}


def _write_manifest(out: Path, names: Iterable[str]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with replacing(out / MANIFEST) as scratch:  # half a list would disown the other files
        scratch.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="utf-8")
