"""A conda channel in a folder, whose packages stand in for those that set-up asks for."""

import hashlib
import io
import json
import re
import tarfile

from vksteps.setup.packages import conda_packages


def write_package(folder, spec, files, depends=()):
    """Write a package that meets `spec` and holds {path: bytes}. Return its name and record."""
    name, _, version = re.split(r"(>?=|$)", spec, maxsplit=1)
    index = {"name": name, "version": version or "1", "build": "0", "build_number": 0}
    index["depends"] = list(depends)
    paths = [{"_path": path, "path_type": "hardlink"} for path in files]
    files = files | {
        "info/index.json": json.dumps(index).encode(),
        "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}).encode(),
    }
    archive = folder / f"{name}-{index['version']}-0.tar.bz2"
    folder.mkdir(parents=True, exist_ok=True)
    with tarfile.open(archive, "w:bz2") as tar:
        for path, data in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(data), 0o755
            tar.addfile(entry, io.BytesIO(data))
    return archive.name, index | {"sha256": hashlib.sha256(archive.read_bytes()).hexdigest()}


def write_index(folder, records):
    """List the packages of one subfolder of a channel, given as {file name: record}."""
    repodata = {"info": {"subdir": folder.name}, "packages": {}, "packages.conda": {}}
    for name, record in records.items():
        repodata["packages.conda" if name.endswith(".conda") else "packages"][name] = record
    (folder / "repodata.json").write_text(json.dumps(repodata))


def write_channel(folder, files, depends=None):
    """All that set-up wants here. Both arguments go by a package's name; the rest are empty."""
    records = {}
    for spec in conda_packages(["read", "test"]):
        name = re.match(r"[\w-]+", spec)[0]
        needs = (depends or {}).get(name, ())
        records.update([write_package(folder / "noarch", spec, files.get(name, {}), needs)])
    write_index(folder / "noarch", records)
