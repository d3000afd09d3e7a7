"""The record and its rules, on the standard library alone."""
