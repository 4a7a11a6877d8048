"""policyeval check"""

from typing import Any

import click

from gate.cli.options import judging_options, rule_options
from gate.cli.output import judge_and_report


@click.command("check")
@click.argument("config", default="policyeval.yaml")
@rule_options
@judging_options
def command(config: str, **flags: Any) -> int:
    """Run every suite of CONFIG (policyeval.yaml by default). Flags override the file."""
    return judge_and_report(config, flags)
