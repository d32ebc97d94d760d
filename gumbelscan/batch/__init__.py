"""Fan work out, survive failures and resume. Nothing here knows what the work is."""
