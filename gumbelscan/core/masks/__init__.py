"""From masks to contours. The way back is `geometry.fill`."""
