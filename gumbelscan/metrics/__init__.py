"""Scores of points and contours against tracings, and agreement between measurements."""
