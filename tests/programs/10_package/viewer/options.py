"""The command line."""

import argparse

from vksteps import support


def read():
    parser = argparse.ArgumentParser()
    for name, settings in {
        "device": {"default": ""},
        "size": {"type": support.size, "default": (640, 480)},
        "frames": {"type": support.positive},
        "output": {"type": support.output_file},
        "view": {"type": int, "nargs": 2, "default": (15, 24)},
        "model": {"type": support.input_file},
    }.items():
        parser.add_argument(f"--{name}", **settings)
    return parser.parse_args()
