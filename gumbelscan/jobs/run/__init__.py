"""`run`: every frame below a folder, to points, contours and measurements."""
