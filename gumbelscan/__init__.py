"""Tissue boundaries, contours and measurements from B-mode ultrasound images."""

__version__ = "0.1.0"
