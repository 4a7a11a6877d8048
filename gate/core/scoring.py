"""Adherence, coverage and compliance."""

from collections.abc import Iterable, Sequence
from math import fsum, prod

# Enough to keep 0.1 + 0.2 from deciding a merge.
_DIGITS = 9


def mean(scores: Sequence[float]) -> float:
    return round(fsum(scores) / len(scores), _DIGITS)


def weighted_mean(scored: Sequence[tuple[float, float]]) -> float:
    """Average (score, weight) pairs: plainly if the weights sum to 0, and to 1 if there are none."""
    if not scored:
        return 1.0
    total = fsum(weight for _, weight in scored)
    if not total:
        return mean([score for score, _ in scored])
    return round(fsum(score * weight for score, weight in scored) / total, _DIGITS)


def action_score(severity: float) -> float:
    return 1 - severity / 2


def coverage(severities: Iterable[float]) -> float:
    return round(prod(map(action_score, severities), start=1.0), _DIGITS)


def compliance(adherence: float, coverage: float, adherence_weight: float, coverage_weight: float) -> float:
    """Return the weighted harmonic mean, or the arithmetic one if either score is 0."""
    if not adherence or not coverage:
        return weighted_mean([(adherence, adherence_weight), (coverage, coverage_weight)])
    total = adherence_weight + coverage_weight
    return round(total / (adherence_weight / adherence + coverage_weight / coverage), _DIGITS)
