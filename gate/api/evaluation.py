"""Judging one interaction from Python."""

from typing import Any

from gate.api import runtime
from gate.api.arguments import Messages, MetricsChoice, PolicyChoice, policy_of, require_count, standard_of
from gate.api.judging import require_judged
from gate.api.models import ModelChoice
from gate.api.report import PolicyReport
from gate.core.config import EvalMode
from gate.core.decision import decide
from gate.core.errors import InputError
from gate.core.suite import DEFAULT_THRESHOLD
from gate.evaluators.dispatch import assess
from gate.inputs.cases import case_from_record


class PolicyTest:
    """One reply, or one conversation, held to a policy. `system_prompt` is guidance for the judge."""

    def __init__(
        self,
        *,
        policy: PolicyChoice,
        output: str | None = None,
        input: str | None = None,
        context: str | None = None,
        messages: Messages | None = None,
        judge: ModelChoice = None,
        system_prompt: str | None = None,
        eval_mode: EvalMode = "batch",
        adherence_weight: float = 1.0,
        coverage_weight: float = 1.0,
        threshold: float = DEFAULT_THRESHOLD,
        votes: int = 1,
        mask_pii: bool = False,
    ) -> None:
        if (output is None) == (messages is None):
            raise InputError("Give either the reply as `output`, or the whole conversation as `messages`.")
        require_count(votes=votes)
        record = {"input": input, "output": output, "context": context, "messages": messages and list(messages)}
        self.policy = policy_of(policy)
        self._case = case_from_record({key: value for key, value in record.items() if value is not None})
        self._judge = judge
        self._votes = votes
        self._mask_pii = mask_pii
        self._options: dict[str, Any] = {
            "system_prompt": system_prompt,
            "eval_mode": eval_mode,
            "adherence_weight": adherence_weight,
            "coverage_weight": coverage_weight,
            "threshold": threshold,
        }

    def run(self, metrics: MetricsChoice = None) -> PolicyReport:
        """Return the report, or raise NotJudgedError if any part of it could not be judged."""
        return runtime.wait(self._report(metrics))

    async def arun(self, metrics: MetricsChoice = None) -> PolicyReport:
        """The same as `run`, for async code."""
        return await runtime.submit(self._report(metrics))

    async def _report(self, metrics: MetricsChoice) -> PolicyReport:
        standard = standard_of(self.policy, metrics, **self._options)
        models = runtime.models.get()
        judge = models.judge(self._judge, votes=self._votes, mask_pii=self._mask_pii)
        result, findings = decide(await assess(self._case, standard, judge))
        require_judged(findings)
        return PolicyReport.of(result, findings, standard, judge.name)
