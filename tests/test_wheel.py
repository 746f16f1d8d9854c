"""The wheel, installed and used far from the checkout, with and without `vksteps setup`."""

import os
from pathlib import Path
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

from channel import write_channel
import pytest
from vksteps.paths import ROOT, find_program
from vksteps.setup import environment

BORROWED = sysconfig.get_path("purelib").encode()  # as a .pth, without the editable install
# The bundled Python: this one under another prefix, with a pip that only notes what it is asked.
PYTHON = f"""#!/bin/sh
bin=$(dirname "$(readlink -f "$0")")
[ "$4" = pip ] && exec cp "$bin/../bootstrap/requirements.txt" "$bin/asked"
[ -e "$bin/real" ] || ln -s '{sys.executable}' "$bin/real"
exec "$bin/real" "$@"
"""
WHERE = "import sys, vkbase, vksteps.paths as p; print(sys.prefix, *vkbase.__path__, p.__file__)"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    return wheel


class Reader:
    """Someone who has installed the wheel into a venv, and has no glslc."""

    def __init__(self, home, wheel):
        self.home, self.venv = home, home / "an env"
        self.bundled = home / "내 data/vksteps/conda"
        self.variables = {
            "PATH": os.pathsep.join([str(self.venv / "bin"), os.defpath]),
            "XDG_DATA_HOME": str(home / "내 data"),
            "VKSTEPS_CACHE": str(home / "cache"),
            "VKSTEPS_CHANNEL": (home / "channel").as_uri(),
            "RATTLER_CACHE_DIR": str(home / "rattler"),
        }
        venv.create(self.venv, symlinks=True)
        self.packages = next(self.venv.glob("lib/*/site-packages"))
        (self.packages / "z.pth").write_bytes(BORROWED)
        pip = [sys.executable, "-m", "pip", "--python", self.venv / "bin/python"]
        self.run(*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel)

    def run(self, *command, status=0, **variables):
        environ = os.environ | {"PYTHONPATH": ""} | self.variables | variables  # not this checkout
        done = subprocess.run(command, cwd=self.home, env=environ, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def set_up(self):
        files = {
            "python": {
                "bin/python": PYTHON.encode(),
                "lib/python3.12/site-packages/z.pth": BORROWED,
            },
            "shaderc": {"bin/glslc": f"#!/bin/sh\nexec '{find_program('glslc')}' \"$@\"".encode()},
        }
        write_channel(self.home / "channel", files)
        (self.bundled / "bootstrap").mkdir(parents=True)
        installer = max(environment.STATE.glob("py-rattler-*"))  # `make` put it there
        (self.bundled / "bootstrap" / environment.INSTALLER.name).symlink_to(installer)
        return self.run("vksteps", "setup")


@pytest.fixture
def reader(tmp_path, wheel):
    return Reader(tmp_path, wheel)


def test_the_wheel_carries_nothing_that_was_built_here(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    assert not [name for name in names if "site/build/" in name or "__pycache__" in name]


def test_with_an_sdk_the_wheel_needs_no_set_up(reader):
    reader.variables["PATH"] += os.pathsep + str(Path(sys.prefix, "bin"))  # for glslc
    assert reader.run("python", "-c", WHERE).stdout.count(str(reader.packages)) == 2
    reader.run("vksteps", "run", "07", "--", "--output", "picture.png")
    assert (reader.home / "picture.png").exists()
    reader.run("vksteps", "site", "01")
    page = reader.home / "site/build/01_instance/index.html"
    assert "vkCreateInstance" in page.read_text("utf-8")
    assert not reader.bundled.exists()


@pytest.mark.skipif(shutil.which("glslc", path=os.defpath), reason="needs a system with no glslc")
def test_the_remedy_is_setup_and_following_it_works(reader):
    said = reader.run("vksteps", "run", "03", status=1).stderr
    assert "run `vksteps setup`" in said and "make" not in said
    assert str(reader.bundled / "bin/python") in reader.set_up().stdout
    assert "NumPy" in reader.run("vksteps", "run", "03").stdout

    script = reader.packages / "vksteps/content/chapters/03_compute_buffer/main.py"
    cold = {"VKSTEPS_CACHE": str(reader.home / "cold")}
    assert (
        str(reader.bundled / "bin/python") in reader.run("python", script, status=1, **cold).stderr
    )
    (reader.bundled / "bin/glslc").unlink()
    said = reader.run("vksteps", "run", "03", status=1, **cold).stderr
    assert f"delete {reader.bundled} and run `vksteps setup`" in said


def test_after_an_upgrade_nothing_is_stale(reader):
    reader.set_up()
    python, asked = reader.bundled / "commands/python", reader.bundled / "bin/asked"
    assert "numpy" in asked.read_text() and "editable" not in asked.read_text()
    (reader.home / "where.py").write_text(WHERE)
    found = reader.run("vksteps", "run", "where.py").stdout
    assert found.startswith(str(reader.bundled)) and found.count(str(reader.packages)) == 2

    for name in ("paths.py", "content/chapters/vkbase/__init__.py", "content/requirements.txt"):
        with (reader.packages / "vksteps" / name).open("a") as file:
            file.write("\nNEW = 1\n")
    reader.run(python, "-c", "import vkbase, vksteps.paths; vkbase.NEW + vksteps.paths.NEW")
    listed = reader.run(reader.bundled / "commands/vksteps", "list")
    assert listed.stdout.startswith("01_") and "[3/3]" in listed.stderr
    assert "NEW" in asked.read_text()
    assert reader.run("vksteps", "list").stderr == ""

    elsewhere = {"VKSTEPS_DATA": str(reader.home / "other data")}  # which has no environment
    found = reader.run("vksteps", "run", "where.py", **elsewhere).stdout
    assert found.startswith(str(reader.venv))

    shutil.rmtree(reader.venv)  # the reader's scripts outlive the install
    assert reader.run(python, "where.py").stdout.count(str(reader.bundled)) == 3
