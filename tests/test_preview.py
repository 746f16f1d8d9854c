"""`vksteps site --serve`, as an author uses it."""

from contextlib import contextmanager
import json
import os
import re
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

from browser import firefox
from filelock import FileLock, Timeout
import pytest
from test_site_build import FILES, FIRST, PAGE

# The process that it starts holds a lock for as long as it lives.
ENDLESS = """import subprocess
import sys


def main() -> None:
    hold = "import filelock, sys, time\\nwith filelock.FileLock(sys.argv[1]): time.sleep(200)"
    subprocess.run([sys.executable, "-c", hold, {!r}])


if __name__ == "__main__":
    main()
"""


def until(condition):
    for _ in range(1200):
        if found := condition():
            return found
        time.sleep(0.1)
    pytest.fail("it never happened")


class Preview:
    def __init__(self, root, process):
        self.root, self.process = root, process
        said = next(line.decode() for line in process.stdout if b"Serving" in line)
        self.address, self.port = re.search(r"http://127\.0\.0\.1:(\d+)/", said).group(0, 1)
        until(lambda: self.state()["version"])

    def get(self, path):
        with build_opener(ProxyHandler({})).open(self.address + path) as response:
            return response.read().decode()

    def state(self):
        return json.loads(self.get(".build"))

    def write(self, name, text):
        (self.root / "new").write_text(text)
        (self.root / "new").replace(self.root / name)

    def save(self, name, text):
        """Return what the next build to end finds wrong."""
        version = self.state()["version"]
        self.write(name, text)
        until(lambda: self.state()["version"] != version)
        return self.state()["error"]


@contextmanager
def serving(root, out, cache):
    command = [sys.executable, "-m", "vksteps", "--book", root, "site", "--out", out, "--serve"]
    env = os.environ | {"VKSTEPS_CACHE": str(cache)}
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, env=env) as process:
        try:
            yield Preview(root, process)
        finally:
            process.kill()


@pytest.fixture
def preview(write_book, run_cache):
    root = write_book(FILES).root
    with serving(root, root / "site/pages/built here", run_cache.parent) as preview:
        yield preview


def test_it_rebuilds_on_a_save_and_survives_a_broken_one(preview, vksteps):
    assert "reload.js" in preview.get("01_one/")
    assert "reload.js" not in (preview.root / "site/pages/built here/index.html").read_text("utf-8")
    assert f"{PAGE}:8" in preview.save(PAGE, FIRST.replace("main.py", "main.py nothing"))
    assert "Say &lt;hello&gt;" in preview.get("01_one/"), "the last good page stays"
    assert preview.save(PAGE, FIRST + "Mended.") == ""
    assert "Mended." in preview.get("01_one/index.html")
    second = vksteps("site", "--serve", "--port", preview.port)
    assert second.returncode == 1 and "Try another --port" in second.stdout


def test_a_save_ends_the_stale_build_with_all_its_runs_and_so_does_the_servers_death(
    preview, tmp_path
):
    def is_running():
        try:
            with FileLock(lock, timeout=0):
                return False
        except Timeout:
            return True

    script, lock = "chapters/01_one/main.py", tmp_path / "lock"
    preview.write(script, ENDLESS.format(str(lock)))
    until(is_running)
    assert preview.state()["building"] and "&amp;one" in preview.get("01_one/")
    assert preview.save(script, FILES[script].replace("&one", "&mended")) == ""
    assert "&amp;mended" in preview.get("01_one/") and not is_running()

    preview.write(script, ENDLESS.format(str(lock)))
    until(is_running)
    preview.process.kill()
    until(lambda: not is_running())


def test_a_missing_page_says_so_and_turns_into_the_page(preview):
    for path in ("03_later/", "03_later/step-1.html", "%3Cb%3E", "a%00b"):
        with pytest.raises(HTTPError, match="404") as caught:
            preview.get(path)
        assert b"No such page" in (page := caught.value.read()) and b"<b>" not in page

    def shows(text):
        return until(
            lambda: text in browser.execute_script("return document.body?.innerText ?? ''")
        )

    with firefox({}) as browser:
        browser.get(f"{preview.address}later.html")
        shows("No build has made /later.html")
        preview.write(PAGE, f"{FIRST}`vkNope`")
        shows("vkNope is not a Vulkan name")
        preview.write("site/pages/later.md", "# Later\n\nHere at last.\n")
        shows("Here at last.")
        preview.process.kill()
        shows("The server has stopped")
