"""Whole-folder jobs, one for each command."""
