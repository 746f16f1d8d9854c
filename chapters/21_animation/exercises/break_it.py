"""One small frame is enough."""

ARGS = ["--output", "result.png", "--size", "16x12"]
