"""A viewer of models."""
