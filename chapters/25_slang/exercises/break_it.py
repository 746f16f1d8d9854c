"""The squares come first, so the fit can be tiny."""

ARGS = ["--shapes", "4", "--rounds", "1"]
