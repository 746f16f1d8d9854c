"""`make setup`, with the real installer and a conda channel of tiny packages on loopback."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
import os
from pathlib import Path
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import tomllib

from channel import write_channel
import pytest
from vksteps.paths import ROOT, find_program
from vksteps.setup import environment, packages
from vksteps.setup.progress import SetupError

# Stands in for `python -m pip`: it notes its arguments, and then does as the test says.
PYTHON = b'#!/bin/sh\necho "$@" >> pip.log\neval "$PIP_DOES"\n'
FILES = {
    "python": {"bin/python": PYTHON},
    "shaderc": {"bin/glslc": b"whole"},
    "nodejs": {"bin/npm": b'#!/bin/sh\necho "$@" >> npm.log\n'},
}


class Checkout:
    def __init__(self, folder, variables):
        self.folder, self.variables = folder, variables
        self.interrupt_at = None
        self.options = ["-S"]  # a Python with no packages

    def make(self, target="setup", **variables):
        self.process = subprocess.Popen(
            [sys.executable, *self.options, "tools/make.py", target],
            cwd=self.folder,
            env=os.environ | self.variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        output = self.process.communicate()[0]
        assert "Traceback" not in output, output
        return self.process.returncode, output

    def parts(self, target="setup"):
        """Run a target that must succeed, and return which parts of the set-up it did."""
        status, output = self.make(target)
        assert status == 0, output
        return [int(number) for number in re.findall(r"\[(\d)/3\]", output)]

    def pip_calls(self):
        return [line for line in (self.folder / "pip.log").open() if "pip install" in line]


@pytest.fixture
def checkout(tmp_path):
    folder, channel = tmp_path / "my book", tmp_path / "channel"
    shutil.copytree(ROOT / "tools/vksteps/setup", folder / "tools/vksteps/setup")
    code = ["tools/make.py", "tools/vksteps/__init__.py", "tools/vksteps/paths.py"]
    for name in [*code, "pyproject.toml", *packages.REQUIREMENTS.values()]:
        shutil.copy(ROOT / name, folder / name)
    (folder / ".conda/bootstrap").mkdir(parents=True)
    installer = max(environment.STATE.glob("py-rattler-*"))  # `make` put it there
    (folder / environment.INSTALLER.relative_to(ROOT)).symlink_to(installer)

    write_channel(channel, FILES)

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if checkout.interrupt_at and checkout.interrupt_at in self.path:
                checkout.interrupt_at = None
                os.killpg(checkout.process.pid, signal.SIGINT)
            else:
                super().do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=channel)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        variables = {
            "VKSTEPS_CHANNEL": f"http://127.0.0.1:{server.server_port}",
            "RATTLER_CACHE_DIR": str(tmp_path / "cache"),
            "no_proxy": "127.0.0.1",
        }
        checkout = Checkout(folder, variables)
        yield checkout
        server.shutdown()


@pytest.fixture
def dead_address():
    with socket.socket() as reserved:  # bound, but never listening
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


def test_only_the_parts_whose_inputs_changed_run_again(checkout):
    assert checkout.parts() == [2, 3]
    assert any(checkout.folder.glob(".conda/conda-meta/mesa-lavapipe-*"))
    assert checkout.parts() == []
    with (checkout.folder / "requirements.txt").open("a") as requirements:
        requirements.write("scipy\n")
    assert checkout.parts() == [3]
    assert not any("--ignore-installed" in call for call in checkout.pip_calls())


def test_the_browser_comes_with_the_tests_and_then_stays(checkout):
    def has_browser():
        return any(checkout.folder.glob(".conda/conda-meta/firefox-*"))

    checkout.parts()
    assert not has_browser()
    assert checkout.parts("test") == [2, 3, 3]
    assert packages.EPUB_READER in (checkout.folder / "npm.log").read_text()
    asked = re.search("--requirement=(.*)", checkout.pip_calls()[-2])[1]
    assert "pytest==" in Path(asked).read_text("utf-8")
    assert checkout.parts() == []
    assert has_browser()


def test_slang_comes_without_pytorch_and_set_up_can_do_without_it(checkout):
    status, output = checkout.make(PIP_DOES='case "$*" in *slangtorch*) exit 1;; esac')
    assert status == 0 and "without Slang's compiler" in output
    assert f"--no-deps --only-binary=:all: {packages.SLANG}" in checkout.pip_calls()[-1]
    assert checkout.parts() == []


def test_a_failing_check_fails_the_target(checkout):
    assert checkout.make("test", PIP_DOES='[ "$2" != pytest ]')[0] == 1


def test_a_failing_chapter_fails_make_and_the_book_is_still_built(checkout):
    does = 'case "$3" in run) exit 1;; site) echo "Open the book";; esac'
    status, output = checkout.make("all", PIP_DOES=does)
    assert status == 1 and "Open the book" in output and "A chapter failed" in output
    status, output = checkout.make("all", PIP_DOES='[ "$3" != site ]')
    assert status == 1 and "Building the book failed" in output
    assert checkout.make("all")[0] == 0


def test_the_line_to_paste_finds_our_python_in_any_folder_and_hides_nothing_else(checkout):
    checkout.folder = checkout.folder.rename(checkout.folder.with_name('it\'s $HOME "here"'))
    line = re.search("export PATH.*", checkout.make()[1])[0]
    script = f"{line}; command -v python; command -v glslc"
    found = subprocess.run(["sh", "-c", script], capture_output=True, text=True).stdout.splitlines()
    assert [path for path in found if "here" in path] == [
        str(checkout.folder / ".conda/commands/python")
    ]


def test_ctrl_c_during_a_download_is_repaired(checkout):
    checkout.interrupt_at = "shaderc-"
    status, output = checkout.make()
    assert status == 130 and "Run the same command again" in output
    (checkout.folder / ".conda/bin/python").unlink(missing_ok=True)  # as if it were half written
    assert checkout.parts() == [2, 3]
    assert (checkout.folder / ".conda/bin/glslc").read_text() == "whole"


def test_a_killed_pip_is_repaired(checkout):
    assert checkout.make(PIP_DOES="kill -KILL 0")[0] == -signal.SIGKILL
    assert checkout.parts() == [3]
    assert "--ignore-installed" in checkout.pip_calls()[-1]


def test_a_moved_checkout_is_installed_again_and_keeps_the_readers_own_files(checkout):
    checkout.parts()
    (checkout.folder / ".conda/bin/mine").touch()
    (checkout.folder / ".conda/bin/glslc").unlink()
    checkout.folder = checkout.folder.rename(checkout.folder.with_name("moved"))
    assert checkout.parts() == [2, 3]
    assert (checkout.folder / ".conda/bin/glslc").exists()
    assert (checkout.folder / ".conda/bin/mine").exists()


def test_no_network_for_conda_says_what_to_do_and_loses_nothing(checkout, dead_address):
    status, output = checkout.make(VKSTEPS_CHANNEL=dead_address)
    assert status == 1
    assert dead_address in output and "check your connection" in output
    assert checkout.parts() == [2, 3]


def test_a_silent_server_is_given_up_on(checkout):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        status, output = checkout.make(VKSTEPS_CHANNEL=address, VKSTEPS_TIMEOUT="0.3")
    assert status == 1
    assert "silent for 0.3 s" in output and "check your connection" in output


def test_no_network_for_pip_says_what_to_do(checkout, dead_address):
    (checkout.folder / environment.INSTALLER.relative_to(ROOT)).unlink()
    checkout.options = []
    only = {"PIP_CONFIG_FILE": os.devnull, "PIP_EXTRA_INDEX_URL": "", "PIP_FIND_LINKS": ""}
    status, output = checkout.make(PIP_INDEX_URL=dead_address, PIP_RETRIES="0", **only)
    assert status == 1
    assert "py-rattler" in output and "check your connection" in output


def test_a_failed_solve_blames_no_network_and_spoils_no_other_target(checkout, tmp_path):
    write_channel(tmp_path / "channel", FILES, depends={"firefox": ["__glibc >=99"]})
    status, output = checkout.make("test")
    assert status == 1 and "__glibc >=99" in output and "Vulkan SDK" in output
    assert "network" not in output and "proxy" not in output
    assert checkout.parts() == [2, 3]


def test_a_folder_name_that_the_output_cannot_hold(checkout):
    checkout.folder = checkout.folder.rename(checkout.folder.with_name("내 책"))
    status, output = checkout.make(PYTHONIOENCODING="cp1252")
    assert status == 0 and "내 책/.conda/commands" in output


def test_a_checkout_with_crlf_needs_no_second_install(checkout):
    checkout.parts()
    for name in ("requirements.txt", "pyproject.toml"):
        path = checkout.folder / name
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert checkout.parts() == []


@pytest.fixture
def packages_on(monkeypatch):
    """packages_on("Linux x86_64 glibc-2.36"). A Mac's third word is its kernel's version."""

    def ask(description):
        system, machine, detail = description.split()
        monkeypatch.setattr("platform.system", lambda: system)
        monkeypatch.setattr("platform.machine", lambda: machine)
        monkeypatch.setattr("platform.release", lambda: detail)
        monkeypatch.setattr("platform.libc_ver", lambda: detail.split("-"))
        monkeypatch.setattr("sysconfig.get_platform", lambda: detail)
        return " ".join(packages.conda_packages(["read", "test"]))

    return ask


@pytest.mark.parametrize(
    ("system", "present", "absent"),
    [
        ("Linux x86_64 glibc-2.28", "lavapipe layers xvfb firefox", "moltenvk"),
        ("Linux aarch64 glibc-2.36", "lavapipe", "layers firefox"),
        ("Darwin arm64 23.6.0", "moltenvk layers", "lavapipe xorg firefox"),
        ("Darwin x86_64 24.0.0", "moltenvk layers lavapipe", "xorg firefox"),
        ("Windows AMD64 win-amd64", "layers lavapipe", "xorg firefox"),
        ("Windows ARM64 win-amd64", "layers lavapipe", "xorg firefox"),
    ],
)
def test_each_system_asks_only_for_what_it_can_have(packages_on, system, present, absent):
    specs = packages_on(system)
    assert [name for name in f"{present} {absent}".split() if name in specs] == present.split()


@pytest.mark.parametrize(
    ("system", "words"),
    [
        ("Darwin arm64 22.6.0", "macOS 14.*Vulkan SDK"),
        ("Windows ARM64 win-arm64", "Arm.*64-bit"),
        ("Windows AMD64 win32", "32-bit.*64-bit"),
        ("Linux x86_64 glibc-2.17", "2.28.*glibc 2.17.*Instead"),
        ("Linux x86_64 glibc-2.9", "glibc 2.9"),
        ("Linux x86_64 -", "musl.*Instead"),
        ("Linux armv7l glibc-2.36", "Linux on armv7l.*Instead"),
        ("FreeBSD amd64 -", "FreeBSD.*Instead"),
    ],
)
def test_a_system_with_no_builds_is_named_with_what_to_do(packages_on, system, words):
    with pytest.raises(SetupError, match=f"(?s){words}"):
        packages_on(system)


def test_requirements_name_what_the_wheel_depends_on():
    def names(lines):
        return {match[0] for line in lines if (match := re.match(r"\w[\w-]*", line))}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pinned = (ROOT / "requirements.txt").read_text("utf-8").splitlines()
    assert names(pinned) == names(project["dependencies"])


def test_the_workflow_passes_actionlint_which_can_fail():
    workflow = (ROOT / ".github/workflows/book.yml").read_text()

    def lint(text):
        command = [find_program("actionlint"), "-"]
        return subprocess.run(command, input=text, capture_output=True, text=True).stdout

    assert lint(workflow) == ""
    assert "tset" in lint(workflow.replace("needs: test", "needs: tset"))
