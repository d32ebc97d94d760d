"""Models: `predict` uses one, and `train` makes one. Both rest on `features` and `search`."""
