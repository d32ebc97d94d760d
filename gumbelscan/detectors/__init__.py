"""From pixels to boundary points: the Gumbel detectors and the baselines."""
