"""The database: the only user of sqlmodel."""
