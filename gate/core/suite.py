"""A suite: a standard, with the cases that are held to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gate.core.case import Case
from gate.core.config import EvalMode, Metrics, SuiteConfig
from gate.core.digest import digest
from gate.core.errors import InputError
from gate.core.framework import Framework, PassPolicy
from gate.core.policy import Policy
from gate.core.result import SuiteResult
from gate.core.summary_metrics import METRICS, measured

DEFAULT_THRESHOLD = 0.7


@dataclass(frozen=True)
class RuleStandard:
    policy: Policy
    threshold: float = DEFAULT_THRESHOLD
    #: None leaves it to the judge: both, or adherence with the embedded one.
    metrics: Metrics | None = None
    adherence_weight: float = 1.0
    coverage_weight: float = 1.0
    eval_mode: EvalMode = "batch"
    system_prompt: str | None = None

    def __post_init__(self) -> None:
        if min(self.adherence_weight, self.coverage_weight) < 0 or not self.adherence_weight + self.coverage_weight > 0:
            raise InputError("The adherence and coverage weights cannot be negative or both 0. Raise one of them.")

    @property
    def digest(self) -> str:
        return digest(self.policy.digest, self.system_prompt)


@dataclass(frozen=True)
class NoteStandard:
    framework: Framework
    pass_policy: PassPolicy = field(default_factory=PassPolicy)
    custom_instruction: str | None = None

    @property
    def digest(self) -> str:
        return digest(self.framework.digest, self.custom_instruction)


@dataclass(frozen=True)
class SummaryStandard:
    #: None measures all seven. Here and below, metrics go by their canonical names.
    metrics: tuple[str, ...] | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)
    instructions: Mapping[str, str] = field(default_factory=dict)

    @property
    def measured(self) -> tuple[str, ...]:
        """A metric that has a threshold is measured, named or not."""
        return measured((*(self.metrics or METRICS), *self.thresholds))

    @property
    def digest(self) -> str:
        """Each metric is judged by itself, so measuring one more leaves a baseline comparable."""
        return digest(sorted(self.instructions.items()))


Standard = RuleStandard | NoteStandard | SummaryStandard


@dataclass(frozen=True)
class Suite:
    config: SuiteConfig
    standard: Standard
    cases: tuple[Case, ...]

    @property
    def name(self) -> str:
        return self.config.name

    @cached_property
    def cases_digest(self) -> str:
        return digest(sorted((case.id, case.digest, repr(case.generation)) for case in self.cases))

    def heading(self) -> SuiteResult:
        """Describe the suite for a report, before it has an outcome."""
        standard = self.standard
        if isinstance(standard, RuleStandard):
            wordings = {rule.id: rule.description for rule in standard.policy.rules}
        elif isinstance(standard, NoteStandard):
            wordings = {element.id: element.description for element in standard.framework.elements}
        else:
            wordings = {metric: METRICS[metric] for metric in standard.measured}
        return SuiteResult(
            name=self.name,
            kind=self.config.kind,
            source=self.config.policy or self.config.framework,
            rules=wordings,
            threshold=standard.threshold if isinstance(standard, RuleStandard) else None,
            policy_digest=standard.digest,
            cases_digest=self.cases_digest,
        )
