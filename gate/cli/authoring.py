"""What `extract` and `execute` share."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from gate.cli.output import say
from gate.core.errors import InputError, Problem
from gate.judge.choice import Judges
from gate.judging import _stoppable as stoppable
from gate.llm.cache import Cache
from gate.llm.session import Session

T = TypeVar("T")


def with_models(flags: Mapping[str, Any], work: Callable[[Judges], Awaitable[T]]) -> T:
    """Do the work under the values of `model_options`, and say what it cost."""
    session = Session(concurrency=flags["concurrency"], max_cost=flags["max_cost"])
    cache = Cache(None if flags["no_cache"] else flags["cache_dir"], session.notice)
    judges = Judges(session, cache, base_url=flags["base_url"], max_tokens=flags["max_tokens"], one_run=True)

    async def main() -> T:
        try:
            with stoppable(session, flags["deadline"]):
                return await work(judges)
        finally:
            await session.aclose()

    try:
        return asyncio.run(main())
    finally:
        cache.close()
        for notice in session.notices:
            say(f"note: {notice}")
        usage = session.usage
        if usage.requests or usage.cached:
            cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
            say(f"Requests: {usage.requests:,}. Cached answers: {usage.cached:,}. Cost: {cost}.")


def refuse_to_replace(output: str | None, *inputs: str | None) -> None:
    target = Path(output) if output else None
    if target and target.exists() and any(path and Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(Problem("This is one of the command's inputs. Give --output another path.", output))
