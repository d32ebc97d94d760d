"""The local server behind `trace` and `review`."""
