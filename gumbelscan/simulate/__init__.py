"""Simulated scans whose contours are known exactly."""
