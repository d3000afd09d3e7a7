"""Summarise a selection as tidy tables. Every report is plain data, and none meets the database."""
