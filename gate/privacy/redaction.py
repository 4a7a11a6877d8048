"""Removes credentials and structured identifiers from text that is published or logged."""

import re

from gate import environment
from gate.privacy.entity import Entity, joined

_kept: set[str] = set()
_PATTERNS = {
    "SECRET": re.compile(r"\b(?:sk-|gh[pousr]_|AKIA)[\w-]{16,}"),
    "EMAIL": re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[a-zA-Z]{2,}"),
}


def keep_secret(value: str | None) -> None:
    if value and len(value) >= 8:
        _kept.add(value)


def sensitive_spans(text: str) -> list[tuple[int, int, str]]:
    found = [Entity(*m.span(), kind) for kind, pattern in _PATTERNS.items() for m in pattern.finditer(text)]
    secrets = {v for k, v in environment.variables().items() if k.endswith(("_KEY", "_TOKEN")) and len(v) >= 8}
    found += [Entity(*m.span(), "SECRET") for s in secrets | _kept for m in re.finditer(re.escape(s), text)]
    return [(start, end, f"REDACTED_{kind}") for start, end, kind in joined(found)]


def redact(text: str) -> str:
    return redact_slice(text, 0, len(text))


def redact_slice(text: str, start: int, end: int) -> str:
    parts = []
    for left, right, placeholder in sensitive_spans(text):
        if left < end and right > start:
            parts += [text[start:left], placeholder]
            start = right
    return "".join(parts) + text[start:end]
