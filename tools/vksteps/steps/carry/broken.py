"""Find the uses that an edit has broken. The scripts are typed, so mypy can tell exactly."""

import ast
from collections.abc import Iterator, Mapping
import json
import os
from pathlib import Path
import re
import shutil
import subprocess
import sys
from tempfile import TemporaryDirectory

from vksteps.binding.generator import STUBS
from vksteps.book import BookError, write_files

Fault = tuple[Path, int, str]  # a file, a line, and what is wrong there

# Only the book's names and Vulkan's matter here, and reading NumPy's would take far longer.
OPTIONS = "--no-site-packages --ignore-missing-imports --check-untyped-defs --output=json"


def in_code(sources: Mapping[Path, str]) -> Iterator[Fault]:
    """Uses of what is not there, or has another type, in these scripts and modules."""
    paths = {path.relative_to(path.parents[1]).as_posix(): path for path in sources}
    # Every script is a main.py, and mypy wants each module under a name of its own.
    paths = {name.replace("/main.py", ".py"): path for name, path in paths.items()}
    with TemporaryDirectory() as folder:
        write_files(Path(folder), {name: sources[path] for name, path in paths.items()})
        shutil.copy(STUBS, Path(folder, "vulkan.pyi"))
        command = [sys.executable, "-m", "mypy", *OPTIONS.split(), "--explicit-package-bases", "."]
        command += ["--config-file=", f"--cache-dir={os.devnull}"]
        result = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    if result.returncode > 1 or (result.returncode and not result.stdout):
        reason = (result.stdout + result.stderr).strip()
        raise BookError(f"The edit is carried, but mypy cannot look for broken uses: {reason}")
    for error in map(json.loads, filter(None, result.stdout.splitlines())):
        path = paths[Path(error["file"]).as_posix()]
        if error["severity"] == "error":
            yield path, error["line"], error["message"]
        # mypy names a failed import, and then lets the uses pass.
        if failed := re.match(r'Module "[\w.]+" has no attribute "(\w+)"', error["message"]):
            for node in ast.walk(ast.parse(sources[path])):
                if isinstance(node, ast.Name) and node.id == failed[1]:
                    yield path, node.lineno, failed[0]


def in_page(page: Path, text: str, gone: set[str]) -> Iterator[Fault]:
    """Names that are gone, in a page's `code`, steps and edits."""
    for code in re.finditer(r"(?s:```.*?```)|`[^`\n]+`", text):
        for name in gone:
            for use in re.finditer(rf"(?<![.\w]){re.escape(name)}\b", code[0]):
                yield page, text.count("\n", 0, code.start() + use.start()) + 1, f"{name} is gone"
