"""A package of small modules: normal matrices from Python, and a pipeline for each culling."""

from contextlib import ExitStack

from viewer.app import run
from vksteps import support

if __name__ == "__main__":
    with support.explain_failures(), ExitStack() as stack:
        run(stack)
