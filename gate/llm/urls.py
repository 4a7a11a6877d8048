"""Addresses, which can hold passwords."""

import re
from urllib.parse import unquote, urlsplit

from gate.core.errors import InputError
from gate.privacy.redaction import keep_secret


def keep_password(url: str | None) -> None:
    """Have the address's password redacted wherever it turns up."""
    if url and (found := re.match(r"(?:\w+://)?[^:]*:(.+)@", url)):
        keep_secret(found[1])
        keep_secret(unquote(found[1]))


def public_part(url: str) -> str:
    """Return an endpoint's address without credentials or query. Raise InputError if it is not one."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("The model's base URL is not valid. Write it as http://HOST:PORT/PATH, or with https.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
