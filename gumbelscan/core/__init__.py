"""The types that every part shares, and the conversions between them."""
