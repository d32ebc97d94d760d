"""From a structure's maps to its contour."""
