"""Looking up the evidence on which a note's element is present, or a summary's claim supported.

A rule's violation stands without its quote; these do not. So this forgives more than `evidence.find`: a judge that
drops Markdown or joins two passages must not fail a sound text. It also forgives less: "suitable" is not in
"unsuitable", nor "25%" in "0.25%".
"""

import re

from gate.core.sentences import sentences
from gate.judge.evidence import find

_WORD = re.compile(r"[^\W_]+")
_ELISION = re.compile(r"\.{3}|…|\n")
#: Any text has an "a" or a "the" in it. Evidence holds more: two words, a long one, or one that is not lower case.
_SUBSTANCE = re.compile(r"\w\W+\w|\w{5}|[^\Wa-z]{2}")
#: Not within a word or a number. Scripts that are written without spaces have no such edge.
_EDGE = r"(?!(?<=[a-z0-9])[a-z0-9]|(?<=\d[.,])\d|(?<=\d)[.,]\d)"
#: How many marks, such as a currency sign or a full stop, can cling to either end of a passage.
_MARKS = 3


def passage(quote: str, text: str) -> tuple[int, int] | None:
    """Return where the text has a quote. Of one made of several pieces, all of which it must have, the longest."""
    pieces = [part[start:end] for part in _ELISION.split(quote) for start, end in sentences(part)]
    for candidate in ([quote], sorted(pieces, key=len, reverse=True)):
        if candidate and _SUBSTANCE.search(candidate[0]):
            places = [_place(piece, text) for piece in candidate]
            if all(places):
                return places[0]
    return None


def _place(quote: str, text: str) -> tuple[int, int] | None:
    """The same words in the same order, whatever their case and the marks between them."""
    words = r"[\W_]+".join(_WORD.findall(quote))
    marks = rf"[^\w\s]{{0,{_MARKS}}}"
    match = words and re.search(rf"(?:(?<!\S){marks})?{_EDGE}{words}{_EDGE}{marks}", text, re.IGNORECASE)
    if not match:
        return None
    start, end = find(quote, match[0], any_case=True) or (0, len(match[0]))
    return match.start() + start, match.start() + end
