"""One small frame is enough."""

ARGS = ["--output", "result.png", "--size", "32x24", "--frames", "1", "--samples", "1"]
