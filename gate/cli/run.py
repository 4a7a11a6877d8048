"""policyeval run"""

from pathlib import Path
from typing import Any

import click

from gate.cli.options import judging_options, rule_options
from gate.cli.output import judge_and_report


@click.command("run")
@click.argument("policy")
@click.argument("interactions", nargs=-1, required=True)
@rule_options
@judging_options
def command(policy: str, interactions: tuple[str, ...], **flags: Any) -> int:
    """Judge INTERACTIONS (files, folders, globs, or - for standard input) against the rules of POLICY."""
    from gate.core.config import SuiteConfig

    return judge_and_report(SuiteConfig(name=Path(policy).stem, policy=policy, interactions=interactions), flags)
