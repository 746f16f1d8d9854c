"""Run every chapter on the driver that VK_DRIVER_FILES names, and keep its output and pictures.

python tests/survey.py FOLDER
"""

import argparse
from pathlib import Path
import subprocess
import sys

from vksteps.book import SCRIPT
from vksteps.book.manifest import load_book


def run(chapter, folder, windows):
    script, name = chapter.path_of(SCRIPT), chapter.slug
    if windows and chapter.window:
        args = ["--frames", "20"]
    else:
        args = ["--output", f"{name}.png"] if "--output" in chapter.options else []
    with open(folder / f"{name}.txt", "w+", encoding="utf-8") as log:
        command = [sys.executable, "-u", script, *args]
        status = subprocess.run(command, cwd=folder, stdout=log, stderr=log).returncode
        log.seek(0)
        output = log.read()
    verdict = "unvalidated" if "layer was not found" in output else f"exit {status}"
    last_line = output.rstrip().rpartition("\n")[2]
    print(f"{name:22} {verdict:12} {last_line.strip()}", flush=True)
    return verdict == "exit 0"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("chapters", nargs="*", help="such as 06; by default all")
    parser.add_argument("--windows", action="store_true", help="open windows, and save no pictures")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    book = load_book()
    chapters = [book.chapter(name) for name in args.chapters] or book.chapters
    passed = [run(chapter, args.folder, args.windows) for chapter in chapters]
    sys.exit(not all(passed))
