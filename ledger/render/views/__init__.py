"""Views: each turns one kind of result into blocks of text and tables."""
