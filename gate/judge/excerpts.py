"""A judge's prose in a form that the cache may hold.

Reasoning and claims repeat the text that was judged, and forks can read a repository's cache. So each word that
the judged text has is stored as offsets into it, and what remains is redacted.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from gate.privacy.echoes import Echoes
from gate.privacy.redaction import sensitive_spans

#: The judge's own words, and `[start, end]` for those of the judged text.
Packed = list[str | list[int]]

# Thai, kana and Chinese are written without spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[^\W\u0e00-\u0e7f\u3040-\u9fff]+|\w")
_TOKEN = re.compile(rf"{_WORD.pattern}|\W")


class Excerpts:
    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _words(self) -> dict[str, int]:
        return {word[0]: word.start() for word in _WORD.finditer(self._text)}

    @cached_property
    def _echoes(self) -> Echoes:
        return Echoes([self._text])

    def pack(self, prose: str) -> Packed:
        packed: Packed = []
        for token, start in self._tokens(prose.strip().encode(errors="replace").decode()):
            last = packed[-1] if packed else None
            if isinstance(last, list) and self._text.startswith(token, last[1]):
                last[1] += len(token)
            elif start is not None:
                packed.append([start, start + len(token)])
            elif isinstance(last, str):
                packed[-1] = last + token
            else:
                packed.append(token)
        return packed

    def unpack(self, packed: Packed) -> str:
        """Return the prose with the judged text's identifiers back in it."""
        return "".join(piece if isinstance(piece, str) else self._text[piece[0] : piece[1]] for piece in packed)

    def shown(self, packed: Packed) -> str:
        return self._echoes.redact(self.unpack(packed))

    def _tokens(self, prose: str) -> Iterator[tuple[str, int | None]]:
        """Yield each word, mark and identifier, with a place at which the judged text has it."""
        done = 0
        for start, end, placeholder in [*sensitive_spans(prose), (len(prose), len(prose), "")]:
            yield from ((token, self._words.get(token)) for token in _TOKEN.findall(prose[done:start]))
            if start < end:
                at = self._text.find(prose[start:end])
                yield (placeholder, None) if at < 0 else (prose[start:end], at)
            done = end
