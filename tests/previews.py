"""`vksteps site --serve` as an author uses it. The walkthrough takes this to other systems."""

from contextlib import contextmanager
import json
import os
import re
import subprocess
import sys
import time
from urllib.request import ProxyHandler, build_opener

from filelock import FileLock, Timeout
from vksteps.book import write_files

SCRIPT = "chapters/01_one/main.py"
BOOK = {
    "chapters/book.toml": '[[part]]\ntitle = "All"\n[[part.chapter]]\nslug = "01_one"\n',
    "chapters/01_one/index.md": "# One\n\n```step Begin\nmain.py\n```\n",
    SCRIPT: 'def main() -> None:\n    print("as " + "it was")\n\n\n'
    'if __name__ == "__main__":\n    main()\n',
}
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
    raise AssertionError("it never happened")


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
        (self.root / "new").write_text(text, encoding="utf-8")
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


def assert_stale_builds_end(folder, cache):
    """A save ends a build with all its runs, and so does the server's death."""

    def is_running():
        try:
            with FileLock(folder / "lock", timeout=0):
                return False
        except Timeout:
            return True

    write_files(folder, BOOK)
    endless = ENDLESS.format(str(folder / "lock"))
    with serving(folder, folder / "site/build", cache) as preview:
        preview.write(SCRIPT, endless)
        until(is_running)
        assert preview.state()["building"] and "as it was" in preview.get("01_one/")
        assert preview.save(SCRIPT, BOOK[SCRIPT].replace("it was", "mended")) == ""
        assert "as mended" in preview.get("01_one/") and not is_running()
        preview.write(SCRIPT, endless)
        until(is_running)
    until(lambda: not is_running())
