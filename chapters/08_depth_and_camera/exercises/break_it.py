"""It takes a second frame to draw the message."""

ARGS = ["--frames", "2", "--size", "160x120"]
