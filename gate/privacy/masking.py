"""Replaces personal data with numbered placeholders before text is sent to a model."""

import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate.core.errors import NotJudgedError
from gate.privacy import cues
from gate.privacy.addresses import find_addresses
from gate.privacy.entity import Entity, joined
from gate.privacy.identifiers import find_identifiers, find_network_addresses
from gate.privacy.names import Names
from gate.privacy.numbers import find_doubtful_numbers
from gate.privacy.patterns import GROUPED_NUMBER, digits_of
from gate.privacy.redaction import find_sensitive
from gate.privacy.rewriting import Rewritten, plain, rewrite
from gate.privacy.tagger import load_tagger

Masked = Rewritten

_PLACEHOLDER = re.compile(r"<[A-Z][A-Z_]{0,30}_\d{1,9}>")
_RUN = re.compile(r"[^\W_]+")
_NUMERIC = re.compile(r"[\d ().+-]{7,}")
_SHORTEST_RECURRING = 4


class MaskingError(NotJudgedError):
    """The text could not be masked, so it must not be sent."""


class _Reading(NamedTuple):
    """What one text shows by itself, in the offsets of `readable`."""

    readable: Rewritten
    values: list[Entity]
    name_words: list[Entity]


class Masker:
    """Masks the texts of one case. A value keeps its placeholder from text to text, however it is spaced or cased."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._names: Names | None = None
        self._types: dict[str, str] = {}
        #: For the first word of each known value, where in the value it stands and how long the value is.
        self._shapes: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)
        self._placeholders: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        self._look_alikes: set[str] = set()
        self._counts: Counter[str] = Counter()

    def mask(self, text: str) -> Masked:
        return self.mask_all([text])[0]

    def mask_all(self, texts: Sequence[str]) -> list[Masked]:
        """Mask texts together: what is recognised in any of them is masked in all."""
        with self._lock:
            try:
                readings = [self._read(text) for text in texts]
                return [self._replace(text, reading) for text, reading in zip(texts, readings, strict=True)]
            except Exception as error:
                # Another library's message may quote the text.
                cause = str(error) if isinstance(error, NotJudgedError) else _describe(error)
                raise MaskingError(f"Personal data could not be masked, so nothing was sent. {cause}") from error

    def restore(self, text: str) -> str:
        """Put back each value, as it was first written."""
        with self._lock:
            return _PLACEHOLDER.sub(lambda match: self._originals.get(match[0], match[0]), text)

    def _read(self, original: str) -> _Reading:
        tagger = load_tagger()
        self._names = self._names or Names(tagger.is_common)
        self._look_alikes.update(_PLACEHOLDER.findall(original))
        readable = plain(original)
        text = readable.text
        words = tagger.tag(text)
        values = joined(
            [
                *find_sensitive(text),
                *find_identifiers(text),
                *find_network_addresses(text),
                *find_doubtful_numbers(text),
                *find_addresses(text, words),
            ]
        )
        # The words of an e-mail address or a street are not learnt as names.
        taken = bytearray(len(text))
        for start, end, kind in values:
            self._remember(text[start:end], kind)
            taken[start:end] = b"\1" * (end - start)
        for match in _PLACEHOLDER.finditer(text):
            taken[match.start() : match.end()] = b"\1" * len(match[0])
        return _Reading(readable, values, self._names.learn(text, [word for word in words if not taken[word.start]]))

    def _remember(self, value: str, kind: str) -> None:
        if len(value) >= _SHORTEST_RECURRING and (first := _RUN.search(value)):
            self._types.setdefault(_identity(value), kind)
            self._shapes[first[0].casefold()].add((first.start(), len(value)))

    def _recurring(self, text: str) -> Iterator[Entity]:
        spans = [match.span() for match in GROUPED_NUMBER.finditer(text)]
        for run in _RUN.finditer(text):
            shapes = self._shapes.get(run[0].casefold(), ())
            spans += [(run.start() - lead, run.start() - lead + length) for lead, length in shapes]
        for start, end in spans:
            kind = self._types.get(_identity(text[start:end])) if start >= 0 and end <= len(text) else None
            if kind and not text[end : end + 1].isalnum() and text[end - 1] != " ":
                is_short_number = end - start < 7 and text[start:end].isdigit()
                if not (is_short_number and cues.is_amount(text, start, end)):
                    yield Entity(start, end, kind)

    def _replace(self, text: str, reading: _Reading) -> Masked:
        readable = reading.readable
        names = self._names.find(readable.text, reading.name_words) if self._names else []
        found = [
            *readable.in_original([*reading.values, *self._recurring(readable.text), *names]),
            # A secret may hold what looks like an escape, and is then found only as it was written.
            *(find_sensitive(text) if readable.edits else ()),
            # Text that imitates a placeholder in use gets one of its own, so that `restore` tells the two apart.
            *(Entity(*match.span(), "TEXT") for match in _PLACEHOLDER.finditer(text) if match[0] in self._originals),
        ]
        return rewrite(
            text, [(start, end, self._placeholder(text[start:end], kind)) for start, end, kind in joined(found)]
        )

    def _placeholder(self, value: str, kind: str) -> str:
        key = value if kind in ("SECRET", "TEXT") else _identity(plain(value).text)
        while key not in self._placeholders:
            self._counts[kind] += 1
            placeholder = f"<{kind}_{self._counts[kind]}>"
            if placeholder not in self._look_alikes:
                self._placeholders[key] = placeholder
                self._originals[placeholder] = value
        return self._placeholders[key]


def mask_pii(text: str) -> str:
    """Return `text` with names, addresses, identifiers and credentials replaced by placeholders like `<PERSON_1>`."""
    return Masker().mask(text).text


def _identity(value: str) -> str:
    return digits_of(value) if _NUMERIC.fullmatch(value) else " ".join(value.casefold().split())


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Check that the temporary folder (TMPDIR) is writable and has 200 MB free."
    return f"The masker raised {type(error).__name__}. Delete the model from the Hugging Face cache and try again."
