"""Folders that sit beside the package in a checkout and inside it in a wheel."""

from pathlib import Path


def folder(name: str) -> Path:
    """Where `migrations` or `fixtures` is."""
    package = Path(__file__).resolve().parent
    inside = package / f"_{name}"
    return inside if inside.is_dir() else package.parent / name
