"""Checkpoints, timestamp tokens, bundles and their verification. Nothing here needs a database."""
