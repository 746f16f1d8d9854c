"""Reach a chapter's script and shaders directly, without the tracer of `run_chapter`."""

import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

from vksteps.book.exercises import load_exercises
from vksteps.paths import find_program


def script_path(book, name):
    return book.chapter(name).folder / "main.py"


def import_chapter(book, name):
    return SimpleNamespace(**runpy.run_path(str(script_path(book, name))))


def find_exercise(book, chapter, name):
    [exercise] = [each for each in load_exercises(book.chapter(chapter)) if each.name == name]
    return exercise


def compile_to_text(book, chapter, shader):
    """A shader's SPIR-V, as assembly."""
    path = book.root / "shaders" / book.chapter(chapter).slug / shader
    return subprocess.check_output([find_program("glslc"), "-S", "-o", "-", path], text=True)


def python(*args, env=None, **options):
    """Run Python as a learner does, with `env` added to the environment."""
    command = [sys.executable, *map(str, args)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace", **options}
    return subprocess.run(command, env=os.environ | (env or {}), **options)
