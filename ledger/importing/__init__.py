"""Users' tables to claims, and the record back to tables."""
