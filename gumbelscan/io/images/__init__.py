"""Scan files as frames of grey levels: `frames` chooses among a module per format."""
