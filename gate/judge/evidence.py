"""Looking a quote up in the text from which it claims to come."""

import re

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
