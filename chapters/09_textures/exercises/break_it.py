"""A small picture is enough."""

ARGS = ["--output", "result.png", "--size", "160x120"]
