"""File formats. Every coordinate or unit conversion lives here."""
