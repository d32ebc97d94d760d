"""From a person's few clicks to a contour that follows the boundary."""
