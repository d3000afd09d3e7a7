"""`ledger serve`: pages and a JSON API over the operations. No rule, right or formula lives here."""

from importlib.util import find_spec

from ledger.errors import InvalidInput

_MODULES = ("cachetools", "fastapi", "limits", "python_multipart", "segno", "uvicorn")


def require_extra() -> None:
    """Raise InvalidInput, with the command that installs them, unless the server's libraries are there."""
    if not all(map(find_spec, _MODULES)):
        raise InvalidInput("Serving needs the server extra.", 'In the project\'s folder, run: pip install ".[server]"')
