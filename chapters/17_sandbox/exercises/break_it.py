"""The second frame shows new digits."""

ARGS = ["--size", "240x230", "--frames", "3"]
