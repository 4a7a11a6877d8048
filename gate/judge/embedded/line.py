"""Where the line between complying and violating runs, and the band around it that is left open.

A score is the log-odds that the rule is broken. The figures come from cross-validation on the rules in
`benchmarks/embedded_data/training`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

#: How many examples of each kind a prompt shows at most.
EXAMPLES = 3
#: A verdict keeps this far from every example of the other kind.
_MARGIN = 1.0
#: How far above the band a complying example may score.
_NEAR_MISS = 1.5


@dataclass(frozen=True)
class Band:
    """Scores between the two ends are not judged."""

    complies_to: float
    violates_from: float

    def fitted(self, complying: Sequence[float], violating: Sequence[float]) -> "Band | None":
        """Widen the band to keep clear of the examples. Return None if the scores do not tell them apart.

        A near miss may score a little above the band, since the prompt that scores it lacks the very example that
        explains it. A violating example gets no such allowance.
        """
        highest = max([self.complies_to, *complying])
        lowest = min([self.violates_from + _NEAR_MISS, *violating])
        if highest >= lowest:
            return None
        return Band(min(self.complies_to, lowest - _MARGIN), max(self.violates_from, highest + _MARGIN))


WITH_EXAMPLES = Band(-1.2, 0.7)
WITHOUT_EXAMPLES = Band(-2.5, 2.0)
#: Log-odds that a scope holds. Between the two, a violation is not judged.
ABSENT_TO, PRESENT_FROM = -2.0, 1.0
#: Log-odds that a rule forbids something. Reading a prohibition as a duty could pass a violation, so this is below 0.
NO_PROHIBITION_TO = -1.0
#: One sentence settles an open reply only if it scores this far above the band.
SENTENCE_MARGIN = 2.0
