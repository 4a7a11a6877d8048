"""One run: load, generate, judge, compare, decide."""

import time
from collections.abc import Mapping
from dataclasses import replace

from gate.core.case import Case
from gate.core.changes import changes
from gate.core.comparison import Previous, from_baseline
from gate.core.decision import conclude, decide_all, under_both
from gate.core.digest import digest
from gate.core.finding import SIDES
from gate.core.options import Options
from gate.core.plan import Plan
from gate.core.result import JudgeInfo, Result
from gate.core.version import VERSION
from gate.core.waivers import Waivers
from gate.git import head_commit
from gate.inputs.base import Base, load_base
from gate.inputs.files import WorkTree
from gate.inputs.plan import load_plan
from gate.judge.choice import model_named
from gate.judging import Progress, judge_plans
from gate.privacy.failure import masking_failed
from gate.privacy.results import redacted

Cases = Mapping[tuple[str, str], Case]


def run(options: Options, *, progress: Progress | None = None) -> tuple[Result, Cases]:
    """Return the redacted result, and the cases as they were judged, by suite and id."""
    started = time.monotonic()
    head = load_plan(WorkTree(options.roots), options)
    base = load_base(options, head)
    if base.own and base.own.mask_pii and base.applied:
        head = replace(head, mask_pii=True)
    result = _heading(options, head, base)

    # The base goes first: no rule that the head adds can then sway a verdict that the base relies on.
    plans = [base.applied, None if base.baseline else base.own, head]
    seconds_left = options.deadline and options.deadline - (time.monotonic() - started)
    judged = judge_plans([_share(plan, options) for plan in plans], options, seconds_left, progress)
    under_base, at_base, under_head = judged.plans

    previous, doubts = Previous(*decide_all(at_base)), list[str]()
    if base.baseline:
        previous, doubts = from_baseline(base.baseline, result.judge, result.suites)

    only_new = options.fail_on == "new"
    waivers = Waivers(head.waivers, result.day)
    base_waivers = Waivers(base.applied.waivers if base.applied else (), result.day)
    cases, findings = under_both(
        decide_all(under_head, "head", (previous.mark, waivers.mark), excuse_existing=only_new),
        decide_all(under_base, "base", (previous.mark, base_waivers.mark), excuse_existing=only_new),
    )
    result = replace(
        result,
        judge=replace(result.judge, pii_masked=head.mask_pii and not masking_failed(findings)),
        usage=judged.usage,
        cases=tuple(map(previous.with_scores, cases)),
        findings=tuple(findings),
        notices=(*base.notices, *doubts, *judged.notices),
        unused_waivers=waivers.unused(),
    )
    result = conclude(replace(result, fixed=previous.fixed(result)))
    as_judged = {(suite, each.case.id): each.case for suite, each in (*under_base, *under_head)}
    return redacted(result, as_judged), as_judged


def _share(plan: Plan | None, options: Options) -> Plan:
    return Plan(()) if plan is None else plan.shard(*options.shard) if options.shard else plan


def _heading(options: Options, head: Plan, base: Base) -> Result:
    """Record what is known before anything is judged."""
    removed = [suite for suite in base.applied.suites if not head.suite(suite.name)] if base.applied else []
    rates = (head.min_pass_rate, base.applied.min_pass_rate if base.applied else None)
    baseline = base.baseline and (base.baseline.plan_digest, base.baseline.created_at)
    return Result(
        version=VERSION,
        commit=head_commit(),
        base_commit=base.commit,
        config=options.source if isinstance(options.source, str) else None,
        judge=JudgeInfo(model_named(head.model, options.base_url), head.votes),
        dry_run=options.dry_run,
        fail_on=options.fail_on,
        min_pass_rate={side: rate for side, rate in zip(SIDES, rates, strict=True) if rate is not None},
        rules_from=base.rules_from,
        approved_by=options.approved_by if base.rules_from == "approved" else None,
        compared=bool(base.baseline or base.own),
        shard=options.shard,
        plan_digest=digest(head.digest, base.applied and base.applied.digest, baseline),
        suites=tuple(suite.heading() for suite in (*head.suites, *removed)),
        changes=changes(base.own, head) if base.own else (),
        errors=tuple(base.errors),
    )
