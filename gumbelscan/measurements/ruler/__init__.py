"""The scale of a scan, from the depth ruler on its screen."""
