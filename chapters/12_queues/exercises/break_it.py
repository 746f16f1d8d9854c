"""One queue and one thread, so that the experiment is the same on every device, every time."""

ARGS = ["--count", "1000", "--threads", "1", "--one-queue"]
