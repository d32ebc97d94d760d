"""Boundaries that are no echo across the beam: steps in brightness or texture, and walls along the beam."""
