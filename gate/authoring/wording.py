"""What the English of a requirement says about it: how binding it is, and what to call it."""

import re
import unicodedata
from collections.abc import Container
from itertools import count
from typing import Literal

Strength = Literal["must", "should"]

_MODAL = re.compile(
    r"\b(?:(?P<should>should(?:n['’]t)?(?!\s+never)|ought to|ideally|preferably|(?:is|are) (?:recommended|encouraged))"
    r"|must(?:n['’]t)?|shall|never|always|cannot|can['’]t|can (?:not|only)|may (?:not|only)|(?:has|have|needs?) to"
    r"|(?:is|are) (?:required|mandatory|prohibited|forbidden|not (?:allowed|permitted))|under no circumstances)\b"
    r"|(?:^|(?<=[,:;] ))(?:(?P<soft>try to|aim to|prefer|avoid)|do not|don['’]t|no|only)\b",
    re.IGNORECASE,
)
_EXEMPTION = re.compile(r"(?:\bnot|n['’]t) (?:always|(?:have|need) to)\b|\bno (?:need|obligation)\b", re.IGNORECASE)
_NEGATION = re.compile(
    r"\b(?:not|never|no|cannot|avoid|prohibit\w*|forbidden|banned|disallowed|unacceptable|violat\w*|breach\w*|break\w*|against)\b"
    r"|n['’]ts?\b",
    re.IGNORECASE,
)
_IMPERATIVE = re.compile(
    r"(?:acknowledge|address|answer|apologi[sz]e|ask|be|check|cite|confirm|decline|disclose|end|ensure|escalate"
    r"|explain|follow|give|greet|include|inform|keep|make|mention|obtain|offer|provide|recommend|refer|refuse|remind"
    r"|reply|respond|say|speak|start|state|stay|suggest|tell|thank|treat|use|verify|warn|write)\s",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"an?|the|any|all|each|every|to|of|for|in|on|at|by|as|or|and|with|about|from|that|this|their|its?|your?|be|is|are"
    r"|not|never|always|ever|do|will|can|when|if|s|t"
)
_ID_WORDS = 4


def strength(sentence: str) -> Strength | None:
    """The first modal decides: "should explain what the customer must do" is advice."""
    match = _MODAL.search(sentence)
    if match is None:
        return None
    return "should" if match["should"] or match["soft"] else "must"


def is_exemption(sentence: str) -> bool:
    return bool(_EXEMPTION.search(sentence))


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text))


def is_imperative(text: str) -> bool:
    return bool(_IMPERATIVE.match(text))


def words_of(name: str) -> list[str]:
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", letters.lower())


def id_words(description: str) -> list[str]:
    """Return the words that say what a rule is about, such as no, promise, refund."""
    modal = _MODAL.search(description)
    start, end = modal.span() if modal else (0, 0)
    negative = modal and is_negative(modal[0] + " ".join(["", *description[end:].split()[:1]]))
    before, after = (
        [word for word in words_of(part) if not _FILLER.fullmatch(word)]
        for part in (description[:start], description[end:])
    )
    # In "Refunds are prohibited" the subject is all there is to go by.
    return ["no"] * bool(negative) + (after or before)


def unused_id(words: list[str], taken: Container[str], length: int = _ID_WORDS) -> str:
    """Take more of the words until the id is free, and failing that add a number."""
    words = words or ["rule"]
    longer = ("_".join(words[:size]) for size in range(length, length + 3))
    numbered = (f"{'_'.join(words[:length])}_{number}" for number in count(2))
    return next(name for names in (longer, numbered) for name in names if name not in taken)
