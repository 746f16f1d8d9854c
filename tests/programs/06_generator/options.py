"""The command line."""

import argparse

from vksteps import support


def parse_arguments():
    parser = argparse.ArgumentParser(description="Show the quad.")
    parser.add_argument("--device", default="")
    parser.add_argument("--size", type=support.size, default=(640, 480))
    parser.add_argument("--frames", type=support.positive)
    parser.add_argument("--output", type=support.output_file)
    return parser.parse_args()
