"""Tracings: `pairing` gives each image its files, and `load` reads them with a module per format."""
