"""Finds people's names, from the model's scores and from the words that introduce a name."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from gate.privacy.entity import Entity
from gate.privacy.tagger import WORD, Word

# A missed name is a leak, and a word masked in vain costs little, so the bar is below even odds.
_LIKELY = 0.25
_TITLES = "mr|mrs|ms|mx|miss|dr|prof|sir|dame"
_NEVER = frozenset(f"{_TITLES}|user|assistant|agent|bot|customer|client|system|name|and|or|the|i|s".split("|"))
_PARTICLES = frozenset(
    {"al", "bin", "da", "de", "del", "den", "der", "di", "dos", "du", "el", "la", "le", "van", "von"}
)
_FIELD = re.compile(
    r"""(?: (?:first|last|given|family|middle|full|maiden|customer|client|patient|passenger|holder|contact|recipient)
            [_ -]?name | surname | cardholder )
        (?: ["']\s{0,3}:\s{0,3} | = )["'](?P<value>[^"\n]{1,80}?)["'](?![^\W_])""",
    re.IGNORECASE | re.VERBOSE,
)
_INTRODUCTION = re.compile(
    rf"""\b(?: (?P<certain> (?:{_TITLES})\.?
               | (?:(?:my|your|his|her|first|last|full|maiden)[ ]|sur)name(?:[ ]is|['’]s|[:?]) )
             | name(?:[ ]is|[:?])? | named | calls?[ ](?:me|him|her) | dear | hi | hello | i['’]m | i[ ]am
             | (?:regards|sincerely),\s? )\s{{1,4}}(?=[^\W\d_])""",
    re.IGNORECASE | re.VERBOSE,
)
_BETWEEN = re.compile(rf"[-'’]|[ ](?:(?:[A-Za-z]\.?|{'|'.join(sorted(_PARTICLES))})[ ]){{0,2}}(?:[OD]['’])?")
#: After "Will" or "May", these show that it is the verb or the month.
_NOT_A_NAME_BEFORE = re.compile(r" (?:\d|(?:I|you|we|they|he|she|it|the|this|that|my|your|there|be)\b)")


class Names:
    """The names met so far. Each of their words is masked wherever it recurs."""

    def __init__(self, is_common: Callable[[str], bool]) -> None:
        self._is_common = is_common
        self._known: set[str] = set()

    def learn(self, text: str, words: Sequence[Word]) -> list[Entity]:
        """Return the words of `text` that are names there, and remember them."""
        found = [Entity(*span, "PERSON") for span in (*self._among(text, words), *_in_fields(text))]
        self._known.update(
            name
            for start, end, _ in found
            if len(name := text[start:end].casefold()) > 1 and name not in _PARTICLES | _NEVER
        )
        return found

    def find(self, text: str, learnt: Iterable[Entity]) -> list[Entity]:
        """Return whole names: the words found in this text and those known from any, joined where they touch."""
        spans = sorted({*(entity[:2] for entity in learnt), *self._recurring(text)})
        names: list[Entity] = []
        for start, end in spans:
            if names and (start < names[-1].end or _joins(text, names[-1].end, start)):
                names[-1] = names[-1]._replace(end=max(end, names[-1].end))
            else:
                names.append(Entity(start, end, "PERSON"))
        return [name for name in names if name.end - name.start > 1]

    def _recurring(self, text: str) -> Iterator[tuple[int, int]]:
        known = [word for word in WORD.finditer(text) if word[0].casefold() in self._known]
        starts, ends = {word.start() for word in known}, {word.end() for word in known}
        for word in known:
            start, end = word.span()
            beside_another = (end + 1 in starts and text[end] in " _.-") or (
                start - 1 in ends and text[start - 1] in " _.-"
            )
            is_quoted = text[start - 1 : start] == text[end : end + 1] == '"'
            stands_as_name = not word[0].islower() and not _NOT_A_NAME_BEFORE.match(text, end)
            if not self._is_common(word[0]) or beside_another or is_quoted or stands_as_name:
                yield start, end

    def _among(self, text: str, words: Sequence[Word]) -> Iterator[tuple[int, int]]:
        introduced = {match.end(): bool(match["certain"]) for match in _INTRODUCTION.finditer(text)}
        spelled = [text[word.start : word.end] for word in words]
        chosen = [
            self._is_name(word, spelling, introduced.get(word.start))
            for word, spelling in zip(words, spelled, strict=True)
        ]
        # The model often takes only one word of a name that it has never seen, or calls the other a place.
        for order in (range(1, len(words)), range(len(words) - 2, -1, -1)):
            for index in order:
                neighbour = index - order.step
                left, right = words[min(index, neighbour)], words[max(index, neighbour)]
                if chosen[neighbour] and not chosen[index] and _joins(text, left.end, right.start):
                    chosen[index] = self._continues(words[index], spelled[index], spelled[neighbour])
        return (word[:2] for word, is_name in zip(words, chosen, strict=True) if is_name)

    def _is_name(self, word: Word, spelling: str, introduced: bool | None) -> bool:
        if spelling.lower() in _NEVER:
            return False
        common = self._is_common(spelling)
        if word.person >= (0.6 if spelling.islower() else _LIKELY):
            return True
        if introduced is None:
            return False
        if introduced and spelling.istitle():
            return not common or word.named >= _LIKELY
        return not common and word.named >= (_LIKELY if introduced else 0.5) and (introduced or spelling.istitle())

    def _continues(self, word: Word, spelling: str, neighbour: str) -> bool:
        if spelling.lower() in _NEVER or (spelling.islower() and not neighbour.islower()):
            return False
        if len(spelling) == 1:
            return word.named >= 0.5
        return word.named >= 0.5 or (spelling.istitle() and not self._is_common(spelling) and word.named >= 0.1)


def _in_fields(text: str) -> Iterator[tuple[int, int]]:
    for field in _FIELD.finditer(text):
        yield from (word.span() for word in WORD.finditer(text, *field.span("value")))


def _joins(text: str, end: int, start: int) -> bool:
    after_initial = text[end:start] == ". " and not text[max(0, end - 2) : end - 1].isalpha()
    return after_initial or bool(_BETWEEN.fullmatch(text, end, start))
