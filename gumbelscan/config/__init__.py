"""The settings, declared once, and their YAML files."""
