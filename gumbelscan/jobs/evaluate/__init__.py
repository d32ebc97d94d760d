"""`evaluate`: a finished run against tracings or reference values."""
