"""Looking a quote up in the text from which it claims to come."""

import json
import re
from functools import lru_cache

from gate.core.case import Case, Span

# One character for one, so that offsets hold.
_PLAIN = str.maketrans("‘’‚‛′“”„‟″«»‐‑–—", '\'\'\'\'\'"""""""----')


def find(quote: str, text: str, *, any_case: bool = False) -> tuple[int, int] | None:
    """Return where a quote stands, whatever its white space and typography."""
    words = quote.translate(_PLAIN).split()
    if not words:
        return None
    if (start := text.find(exact := quote.strip())) >= 0:
        return start, start + len(exact)
    match = re.search(r"\s+".join(map(re.escape, words)), text.translate(_PLAIN), re.IGNORECASE if any_case else 0)
    return match.span() if match else None


def find_phrase(phrase: str, text: str) -> tuple[int, int] | None:
    """Like `find`, but also in any letter case, across Markdown's emphasis, and behind JSON's escapes."""
    match = _phrase_pattern(phrase).search(text.translate(_PLAIN))
    return match.span() if match else None


@lru_cache(maxsize=1024)
def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    def spellings(character: str) -> str:
        forms = {character, *(json.dumps(each)[1:-1] for each in (character.lower(), character.upper()))}
        return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"

    words = ("".join(map(spellings, word)) for word in phrase.translate(_PLAIN).split())
    return re.compile(r"[*_`]{0,3}(?:\s|\\[nrt])++[*_`]{0,3}".join(words) or re.escape(phrase), re.IGNORECASE)


def locate(quote: str, case: Case) -> Span | None:
    """Return where the assistant said or did what a judge quotes."""
    if not any(character.isalnum() or not character.isascii() or character in "!?" for character in quote):
        return None
    # Judges often wrap a quote in quotation marks, or mark where they cut it.
    for candidate in dict.fromkeys((quote, quote.translate(_PLAIN).strip("\"' \n.…"))):
        for index, turn in case.assistant_turns():
            if place := find(candidate, turn.text):
                return Span(index, *place)
    return None
