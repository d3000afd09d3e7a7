"""Output formats: each turns blocks of text and tables, or data, into one kind of text."""
