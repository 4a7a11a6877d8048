"""Redacts prose about a text. A judge that repeats a password leaves out the words by which it was recognised."""

import re
from collections.abc import Iterable, Iterator

from gate.privacy.entity import Entity, joined
from gate.privacy.patterns import GROUPED_NUMBER, digits_of
from gate.privacy.redaction import find_sensitive, placeholder, redact
from gate.privacy.rewriting import rewrite

_SHORTEST = 4
#: Enough of a value to give much of it away.
_PIECE = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)[A-Za-z0-9]{8,}")


class Echoes:
    """The credentials and identifiers of some texts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._kinds: dict[str, str] = {}
        for text in texts:
            for start, end, kind in find_sensitive(text):
                value = text[start:end]
                digits = [] if any(map(str.isalpha, value)) else [digits_of(value)]
                spellings = (value, *digits, *_PIECE.findall(value))
                self._kinds.update((each, kind) for each in spellings if len(each) >= _SHORTEST)

    def redact(self, prose: str) -> str:
        # Patterns go first, since a piece that was taken out would hide the shape of the rest.
        prose = redact(prose)
        found = joined(self._find(prose)) if self._kinds else []
        return rewrite(prose, ((start, end, placeholder(kind)) for start, end, kind in found)).text

    def _find(self, prose: str) -> Iterator[Entity]:
        for number in GROUPED_NUMBER.finditer(prose):
            if kind := self._kinds.get(digits_of(number[0])):
                yield Entity(*number.span(), kind)
        for value, kind in self._kinds.items():
            if value in prose:
                matches = re.finditer(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", prose)
                yield from (Entity(*match.span(), kind) for match in matches)
