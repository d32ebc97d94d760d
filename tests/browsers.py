"""Pointing at a scan in the viewer."""

import numpy as np


def on_screen(page, xy):
    """Where a point of the open scan is in the browser's window."""
    box, (zoom, origin) = page.locator("canvas").bounding_box(), page.evaluate("[stage.zoom, stage.origin]")
    return (np.array([box["x"], box["y"]]) + origin + zoom * np.array(xy)).tolist()
