"""From traced images to a model."""
