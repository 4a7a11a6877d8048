"""The summary metrics: their names, and their scores from what a judge listed."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import TypeVar

from gate.core.errors import InputError
from gate.core.result import Claim
from gate.core.scoring import compliance
from gate.core.suite import SummaryStandard

T = TypeVar("T")

METRICS = {
    "coverage": "The summary carries the source's claims",
    "factual_consistency": "The source supports each claim of the summary",
    "factual_alignment": "The summary carries the source's claims and adds none of its own",
    "topic_preservation": "The summary keeps the source's main topics",
    "conciseness": "The summary carries information, not padding",
    "redundancy": "No sentence of the summary repeats an earlier one",
    "coherence": "The summary flows logically and reads easily",
}
SPELLINGS = {"faithfulness": "coverage", "hallucination": "factual_consistency"}
#: The two metrics of which `factual_alignment` is the harmonic mean.
ALIGNED = ("coverage", "factual_consistency")
#: The judge grades coherence from 1 to this.
TOP_GRADE = 5


def canonical(name: str) -> str:
    """Return the name under which a metric is reported."""
    if name in METRICS or name in SPELLINGS:
        return SPELLINGS.get(name, name)
    close = get_close_matches(name, [*METRICS, *SPELLINGS], n=1)
    remedy = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(METRICS)}."
    raise InputError(f"There is no summary metric {name!r}. {remedy}")


def by_metric(settings: Mapping[str, T]) -> dict[str, T]:
    """Key settings by canonical name."""
    named: dict[str, T] = {}
    for name, value in settings.items():
        if named.setdefault(canonical(name), value) != value:
            raise InputError(f"{canonical(name)} is set twice, under its two spellings. Remove one of them.")
    return named


def measured(standard: SummaryStandard) -> tuple[str, ...]:
    """List the metrics to report: those named (all, if none is), and each that has a threshold."""
    names = {canonical(name) for name in (*(standard.metrics or METRICS), *standard.thresholds)}
    return tuple(name for name in METRICS if name in names)


def parts_of(metrics: Iterable[str]) -> tuple[str, ...]:
    """List the metrics that a judge has to be asked about, for these to be computed."""
    parts = {part for name in metrics for part in (ALIGNED if name == "factual_alignment" else (name,))}
    return tuple(name for name in METRICS if name in parts)


def share(claims: Sequence[Claim]) -> float:
    return sum(claim.holds for claim in claims) / len(claims)


def share_of_words(sentences: Sequence[Claim]) -> float:
    lengths = [(len(sentence.text.split()), sentence.holds) for sentence in sentences]
    return sum(length for length, holds in lengths if holds) / sum(length for length, _ in lengths)


def from_grade(grade: float) -> float:
    return (grade - 1) / (TOP_GRADE - 1)


def alignment(coverage: float, consistency: float) -> float:
    """Return the harmonic mean."""
    return compliance(coverage, consistency, 1, 1) if coverage and consistency else 0.0
