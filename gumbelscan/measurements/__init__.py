"""From contours to the quantities that a study reports."""
