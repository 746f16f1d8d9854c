"""The scenes that the chapters draw when they are given no file."""
