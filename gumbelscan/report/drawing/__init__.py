"""Overlays, figures and charts."""
