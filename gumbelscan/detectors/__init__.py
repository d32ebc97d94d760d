"""From pixels to boundary points: the scan window, the Gumbel detectors and the baselines."""
