"""The flags that commands share, and the Options that they stand for."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gate.cli.main import ADVISORY

if TYPE_CHECKING:
    from gate.core.config import SuiteConfig
    from gate.core.options import Options

F = TypeVar("F", bound=Callable[..., Any])


class _Finite(click.FloatRange):
    """NaN lies within every range, and no score is ever below it."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


SHARE = _Finite(0, 1)
AMOUNT = _Finite(0)
COUNT = click.IntRange(1)


def _shard(_: click.Context, __: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write I/N with I from 1 to N, such as 2/4.")
    return int(match[1]), int(match[2])


def pairs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    """Read a repeated NAME=VALUE flag."""
    split = [value.partition("=") for value in values]
    if not all(name.strip() and value.strip() for name, _, value in split):
        raise click.BadParameter("write NAME=VALUE, such as messages=traj.")
    return {name.strip(): value.strip() for name, _, value in split}


def _all_of(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


model_options = _all_of(
    click.option("-m", "--model", help="Any litellm model name, or `local` for the embedded judge."),
    click.option("--base-url", metavar="URL", help="The endpoint of the model's provider."),
    click.option("--concurrency", type=COUNT, default=32, show_default=True, help="The most requests at once."),
    click.option("--max-cost", type=AMOUNT, metavar="USD", help="A hard cap on cost. What is left is not judged."),
    click.option("--max-tokens", type=COUNT, help="The most tokens in one reply of the model."),
    click.option(
        "--deadline", type=_Finite(0, min_open=True), metavar="SECONDS", help="Stop then, and report what is judged."
    ),
    click.option("--cache-dir", default=".policyeval", metavar="DIR", show_default=True, help="The cache's folder."),
    click.option("--no-cache", is_flag=True, help="Neither read nor write the cache."),
    click.option("--mask-pii", is_flag=True, help="Mask personal data before any text is sent to a model."),
)

report_options = _all_of(
    click.option(
        "-f",
        "--format",
        type=click.Choice(["text", "markdown", "json", "junit", "sarif", "html"]),
        help="The report's format. Without it, each output's extension decides.",
    ),
    click.option("-o", "--output", multiple=True, metavar="FILE", help="Write the report here. Can be repeated."),
    click.option("--template", metavar="FILE", help="Jinja blocks that override those of the Markdown report."),
)

judging_options = _all_of(
    model_options,
    click.option("--votes", type=COUNT, help="A violation stands if most of this many votes find it."),
    click.option("--dry-run", is_flag=True, help="Estimate calls, tokens and cost, and judge nothing."),
    click.option("--shard", metavar="I/N", callback=_shard, help="Judge one share of the cases; see `merge`."),
    click.option("--base-ref", metavar="REF", help="Apply this commit's rules too, and compare findings with it."),
    click.option(
        "--policy-from",
        type=click.Choice(["base", "head"]),
        default="base",
        help="With --base-ref, `head` compares findings but applies only the working tree's rules.",
    ),
    click.option("--baseline", metavar="REPORT", help="Compare findings with this JSON report."),
    click.option(
        "--fail-on",
        type=click.Choice(["any", "new", "never"]),
        default="any",
        show_default=True,
        help="Which findings block. `never` is advisory.",
    ),
    click.option("--min-pass-rate", type=SHARE, help="Tolerate soft failures while this share of cases passes."),
    click.option(
        "--field", "fields", multiple=True, metavar="NAME=KEY", callback=pairs, help="Read NAME from another key."
    ),
    report_options,
)

rule_options = _all_of(
    click.option("--threshold", type=SHARE, help="The score that each metric must reach.  [default: 0.7]"),
    click.option(
        "--metrics",
        type=click.Choice(["adherence", "coverage", "both"]),
        help="What to measure.  [default: both; adherence with the embedded judge]",
    ),
    click.option("--adherence-weight", type=AMOUNT, help="Adherence's weight in compliance.  [default: 1]"),
    click.option("--coverage-weight", type=AMOUNT, help="Coverage's weight in compliance.  [default: 1]"),
    click.option(
        "-e", "--eval-mode", type=click.Choice(["batch", "sequential"]), help="One call a case, or one call a rule."
    ),
    click.option("-s", "--system-prompt", help="Extra guidance for the judge."),
)


def options_from(source: "str | SuiteConfig", flags: Mapping[str, Any]) -> "Options":
    """Build Options from the values of `judging_options` and, if the command has them, `rule_options`."""
    from gate.core.config import RuleOptions
    from gate.core.options import Options

    click.get_current_context().meta[ADVISORY] = flags["fail_on"] == "never"
    given = {field.name: flags[field.name] for field in fields(Options) if field.name in flags}
    given |= {
        "source": source,
        "overrides": RuleOptions(**{name: flags.get(name) for name in RuleOptions.model_fields}),
        "cache_dir": None if flags["no_cache"] else flags["cache_dir"],
        "base_rules": flags["policy_from"] == "base",
    }
    return Options(**given)
