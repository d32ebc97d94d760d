"""Tables that gumbelscan writes, and those that users supply."""
