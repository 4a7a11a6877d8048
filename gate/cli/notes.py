"""policyeval notes"""

from pathlib import Path
from typing import Any

import click

from gate.cli.options import judging_options, pairs
from gate.cli.output import judge_and_report


@click.command("notes")
@click.argument("framework")
@click.argument("notes", nargs=-1, required=True)
@click.option("--note-column", metavar="NAME", help="The column that holds the note. The others become metadata.")
@click.option("--custom-instruction", help="Extra guidance for the judge.")
@click.option(
    "--pass-policy",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=pairs,
    help="Such as required_pass_threshold=0.8. Can be repeated.",
)
@judging_options
def command(
    framework: str,
    notes: tuple[str, ...],
    note_column: str | None,
    custom_instruction: str | None,
    pass_policy: dict[str, str],
    **flags: Any,
) -> int:
    """Find the gaps in NOTES against FRAMEWORK: a file, fca_suitability_v1 or mifid2_suitability_v1."""
    from pydantic import ValidationError

    from gate.core.config import SuiteConfig
    from gate.core.framework import PassPolicy

    try:
        policy = PassPolicy.model_validate(pass_policy)
    except ValidationError as error:
        faults = " ".join(f"{each['loc'][0]}: {each['msg']}." for each in error.errors())
        fields = ", ".join(PassPolicy.model_fields)
        raise click.BadParameter(f"{faults} The fields are {fields}.", param_hint="--pass-policy") from error
    suite = SuiteConfig(
        name=Path(framework).stem,
        framework=framework,
        notes=notes,
        note_column=note_column or None,
        custom_instruction=custom_instruction,
        pass_policy=policy,
    )
    return judge_and_report(suite, flags)
