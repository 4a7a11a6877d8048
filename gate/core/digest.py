"""Stable fingerprints of plain data."""

import hashlib
import json


def digest(*parts: object) -> str:
    """Return 32 hex digits that change whenever any JSON-like part does."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]
