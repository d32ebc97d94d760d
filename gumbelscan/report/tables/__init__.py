"""Tables of scores, for the terminal, Markdown, LaTeX and the page."""
