"""Entries to tidy tables: select, score, summarise."""
