"""From tracings to a model, and from a model to contours and measurements."""
