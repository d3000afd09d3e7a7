"""Recognise URLs, and hide their passwords.

A URL that went through pathlib has one slash, or one backslash, after its scheme. It is recognised all the same.
"""

import re

_SCHEME = re.compile(r"\s*([a-z][a-z0-9+]+):[/\\]", re.IGNORECASE)

_UP_TO_PASSWORD = r"(?<=\w\w)(:[/\\]+[^\s:/\\\[]*:)"
_LOGIN = re.compile(_UP_TO_PASSWORD + r"\S*@")
_LOGIN_PASSWORD = re.compile(
    _UP_TO_PASSWORD
    + r"""(?:
          \S*(?=@)                   # up to the last @, since it may hold an unescaped @, / or ?
        | (?!\d+\b)[^@\n]*\S*(?=@)   # not a port, and it holds spaces
        | (?!\d+\b)[^\s"]+           # not a port, and the URL was cut short
    )""",
    re.VERBOSE,
)
_OPTION_PASSWORD = re.compile(r"(password\s*=\s*)(?:'(?:\\.|[^'\\])*'|[^\s&]+)", re.IGNORECASE)


def scheme(text: str) -> str:
    """Return the scheme that `text` starts with, in lower case. A path has none, even with a drive letter."""
    match = _SCHEME.match(text)
    return match[1].lower() if match else ""


def is_url(text: str) -> bool:
    """Return whether `text` is a URL, or a path made by joining a folder to a URL that has a password."""
    return bool(scheme(text) or _LOGIN.search(text))


def hide_passwords(text: str) -> str:
    """Return `text` with *** for the password of each URL or libpq connection string in it."""
    if ":/" in text or ":\\" in text:
        text = _LOGIN_PASSWORD.sub(r"\1***", text)
    return hide_password_options(text)


def hide_password_options(text: str) -> str:
    """Return `text` with *** for the value of each `password=` in it."""
    return _OPTION_PASSWORD.sub(r"\1***", text) if "=" in text else text
