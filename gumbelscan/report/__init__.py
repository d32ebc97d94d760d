"""Things for people to look at: overlays, figures, tables and the review page."""
