"""Puts plans to their judges, within the run's deadline and until it is interrupted."""

import asyncio
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from gate.core.assessment import Assessment
from gate.core.case import Case
from gate.core.errors import InputError
from gate.core.options import Options
from gate.core.plan import Plan
from gate.core.result import Usage
from gate.core.suite import Suite
from gate.evaluators.dispatch import assess, unassessed
from gate.judge.choice import Judges, is_embedded
from gate.llm.cache import Cache
from gate.llm.session import Session

T = TypeVar("T")
Progress = Callable[[int, int], None]
#: Each assessment with its suite's name.
Assessed = list[tuple[str, Assessment]]


@dataclass(frozen=True)
class Judged:
    plans: list[Assessed]
    usage: Usage
    notices: list[str]


def judge_plans(plans: Sequence[Plan], options: Options, seconds: float | None, progress: Progress | None) -> Judged:
    """Judge the plans one after another. What they share is asked once."""
    session = Session(concurrency=options.concurrency, max_cost=options.max_cost, dry_run=options.dry_run)
    cache = Cache(options.cache_dir, session.notice)
    judges = Judges(session, cache, base_url=options.base_url, max_tokens=options.max_tokens, one_run=True)
    total, done = sum(len(suite.cases) for plan in plans for suite in plan.suites), 0

    def advance() -> None:
        nonlocal done
        done += 1
        if progress:
            progress(done, total)

    async def work(judges: Judges) -> list[Assessed]:
        return [await _judge_plan(plan, judges, advance) for plan in plans]

    return Judged(use_once(judges, seconds, work), session.usage, list(session.notices))


def use_once(judges: Judges, seconds: float | None, work: Callable[[Judges], Awaitable[T]]) -> T:
    """Do the work until the deadline or a signal, and close the judges' connections and cache."""

    async def main() -> T:
        try:
            with _stoppable(judges.session, seconds):
                return await work(judges)
        finally:
            await judges.session.aclose()
            judges.cache.close()

    return asyncio.run(main())


async def _judge_plan(plan: Plan, judges: Judges, advance: Callable[[], None]) -> Assessed:
    async def judge(item: tuple[Suite, Case]) -> tuple[str, Assessment]:
        suite, case = item
        assessment = await _assess(case, suite, plan, judges)
        advance()
        return suite.name, assessment

    return await judges.session.each(list(plan.cases()), judge)


async def _assess(case: Case, suite: Suite, plan: Plan, judges: Judges) -> Assessment:
    judge = judges.judge(plan.model, votes=plan.votes, mask_pii=plan.mask_pii)
    author = case.generation.model if case.generation else case.metadata.get("model")
    if isinstance(author, str) and not is_embedded(judge.name) and _bare(author) == _bare(judge.name):
        judges.session.notice(f"{judge.name} judges its own replies, and may favour them. Prefer another judge.")
    try:
        if case.generation:
            from gate.authoring.generate import generate, stand_in

            writer = judges.asker(case.generation.model, purpose="Generating replies", mask_pii=plan.mask_pii)
            case = await generate(case, writer)
            if case.defect and judges.session.dry_run:
                await assess(stand_in(case), suite.standard, judge)
        return await assess(case, suite.standard, judge)
    except InputError:
        raise
    except Exception as error:
        # One case must not cost the others their verdicts.
        return unassessed(case, f"Internal error: {type(error).__name__}: {error}. Please report it.")


def _bare(model: str) -> str:
    return model.rpartition("/")[2]


@contextmanager
def _stoppable(session: Session, seconds: float | None) -> Iterator[None]:
    """On the deadline or a signal, calls end at once, and the run goes on to publish what it has."""
    loop = asyncio.get_running_loop()
    if seconds is not None:
        loop.call_later(seconds, session.stop, "The deadline passed. Run again to resume, or raise --deadline.")

    def interrupted(number: int, _: object) -> None:
        cause = f"The run was interrupted ({signal.Signals(number).name}). Run again to resume."
        loop.call_soon_threadsafe(session.stop, cause)

    handled = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, interrupted) for number in handled}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
