"""What `extract`, `execute` and `calibrate` share."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from gate.authoring.checksum import is_unedited
from gate.cli.output import refuse_to_overwrite, say, write
from gate.core.errors import InputError, Problem
from gate.inputs.files import WorkTree
from gate.judge.choice import Judges
from gate.judging import use_once
from gate.llm.cache import Cache
from gate.llm.session import Session

T = TypeVar("T")


def with_models(flags: Mapping[str, Any], work: Callable[[Judges], Awaitable[T]]) -> T:
    """Do the work under the values of `model_options`, and say what it cost."""
    session = Session(concurrency=flags["concurrency"], max_cost=flags["max_cost"])
    cache = Cache(None if flags["no_cache"] else flags["cache_dir"], session.notice)
    judges = Judges(session, cache, base_url=flags["base_url"], max_tokens=flags["max_tokens"], one_run=True)
    try:
        return use_once(judges, flags["deadline"], work)
    finally:
        for notice in session.notices:
            say(f"note: {notice}")
        usage = session.usage
        if usage.requests or usage.cached:
            cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:.4f}"
            say(f"Requests: {usage.requests:,}. Cached answers: {usage.cached:,}. Cost: {cost}.")


def check_output(output: str | None, force: bool, inputs: Iterable[str | None] = ()) -> None:
    """Refuse to replace one of the command's inputs, or without `force` anything that a person wrote."""
    if output is None or not Path(output).exists():
        return
    target = Path(output)
    if target.is_dir():
        raise InputError(Problem("This is a folder. Give --output the name of a file.", output))
    refuse_to_overwrite(output, inputs)
    if not force and target.stat().st_size and not is_unedited(WorkTree().read(output).decode(errors="replace")):
        message = "This file was edited, or not written by this command. Choose another --output, or add --force."
        raise InputError(Problem(message, output))


def deliver(text: str, output: str | None, force: bool) -> None:
    if output is None:
        click.echo(text.encode(), nl=False)
    else:
        # A model can take minutes, which is long enough for an edit.
        check_output(output, force)
        write(output, text)
