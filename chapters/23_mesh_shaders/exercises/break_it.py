"""One small frame is enough."""

ARGS = ["--output", "result.png", "--size", "96x64", "--way", "vertices"]
