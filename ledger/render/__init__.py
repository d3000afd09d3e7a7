"""Tables to the terminal, Markdown, CSV, JSON and HTML."""
