"""Finding the scanned area of a frame."""
