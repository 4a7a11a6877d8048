"""Generating a reply that follows a policy, from Python."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from gate.api import runtime
from gate.api.arguments import (
    Messages,
    MetricsChoice,
    PolicyChoice,
    policy_of,
    require_between,
    require_count,
    standard_of,
)
from gate.api.judging import require_judged
from gate.api.models import ModelChoice
from gate.api.report import PolicyReport
from gate.authoring.execute import DEFAULT_ATTEMPTS, DEFAULT_TEMPERATURE, Enforcement, Writer, execute, provenance
from gate.core.errors import GateError, InputError
from gate.core.suite import DEFAULT_THRESHOLD
from gate.inputs.cases import case_from_record


@dataclass(frozen=True, kw_only=True)
class ExecutionResult:
    output: str
    policy_name: str
    generated_at: datetime
    metadata: dict[str, Any]
    #: None unless the policy was enforced: the output was then not judged at all.
    report: PolicyReport | None


class PolicyViolationError(GateError):
    """No attempt passed. `report` is that of the last; its reply is withheld."""

    def __init__(self, report: PolicyReport, attempts: int) -> None:
        super().__init__(report, attempts)
        self.report = report
        self.attempts = attempts

    def __str__(self) -> str:
        tries = "1 attempt" if self.attempts == 1 else f"{self.attempts} attempts"
        return f"No reply passed the policy {self.report.policy_name} in {tries}.\n{self.report.explain()}"


class PolicyExecutor:
    """Writes a reply with the policy in its prompt. `system_prompt` is the assistant's persona.

    With `enforce`, each reply is judged, by `llm` unless a `judge` is given, and one that fails is written again.
    """

    def __init__(
        self,
        *,
        policy: PolicyChoice,
        input: str | None = None,
        context: str | None = None,
        messages: Messages | None = None,
        llm: ModelChoice = None,
        system_prompt: str | None = None,
        temperature: float = DEFAULT_TEMPERATURE,
        enforce: bool = False,
        attempts: int = DEFAULT_ATTEMPTS,
        judge: ModelChoice = None,
        metrics: MetricsChoice = None,
        threshold: float = DEFAULT_THRESHOLD,
        votes: int = 1,
        mask_pii: bool = False,
    ) -> None:
        if (input is None) == (messages is None):
            raise InputError("Give either the user's message as `input`, or the conversation so far as `messages`.")
        if judge is not None and not enforce:
            raise InputError("A judge is used only when the policy is enforced. Add enforce=True.")
        require_between(0, 2, temperature=temperature)
        require_count(attempts=attempts, votes=votes)
        record = {"input": input, "output": ""} if messages is None else {"messages": list(messages)}
        self.policy = policy_of(policy)
        # The reader expects a reply, and marks a case whose reply is empty.
        self._case = replace(case_from_record({**record, "context": context}), defect=None)
        self._standard = standard_of(self.policy, metrics, threshold=threshold)
        if self._standard.metrics == "coverage":
            raise InputError("Coverage alone would enforce no rule. Give metrics='adherence' or 'both'.")
        self._llm = llm
        self._judge = llm if judge is None else judge
        self._persona = system_prompt
        self._temperature = temperature
        self._enforce = enforce
        self._attempts = attempts
        self._votes = votes
        self._mask_pii = mask_pii

    def run(self) -> ExecutionResult:
        """Raise PolicyViolationError if no attempt passes, and NotJudgedError if a model gives no usable answer."""
        return runtime.wait(self._result())

    async def arun(self) -> ExecutionResult:
        """The same as `run`, for async code."""
        return await runtime.submit(self._result())

    async def _result(self) -> ExecutionResult:
        models = runtime.models.get()
        asker = models.asker(self._llm, purpose="Generation", mask_pii=self._mask_pii)
        # A live service wants a new sample each time. Whoever keeps a cache wants runs that repeat.
        writer = Writer(asker, self._persona, self._temperature, remember=bool(models.settings.cache_dir))
        enforcement = None
        if self._enforce:
            judge = models.judge(self._judge, votes=self._votes, mask_pii=self._mask_pii)
            enforcement = Enforcement(judge, self._standard, self._attempts)
        execution = await execute(self._case, self.policy, writer, enforcement)
        require_judged(execution.findings)
        report = None
        if enforcement and execution.result:
            report = PolicyReport.of(execution.result, execution.findings, self._standard, enforcement.judge.name)
        if execution.reply is None:
            assert report is not None, "a reply is missing only if it was not judged, or failed"
            raise PolicyViolationError(report, execution.attempts)
        return ExecutionResult(
            output=execution.reply,
            policy_name=self.policy.name,
            generated_at=datetime.now(UTC),
            metadata=provenance(execution, self.policy, writer, enforcement),
            report=report,
        )
