"""policyeval action"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import click

from gate import environment
from gate.cli.action_inputs import read_inputs, report_paths, source_of
from gate.cli.main import BAD_INPUT, INCOMPLETE
from gate.cli.options import options_from
from gate.cli.output import report
from gate.core.errors import InputError, Problem
from gate.core.merge import merge
from gate.core.options import Options
from gate.core.result import Result
from gate.github import runner
from gate.github.approval import approver
from gate.github.client import ApiError
from gate.github.commits import base_of, check_checkout, check_reports
from gate.github.job import Job
from gate.github.publishing import Pages, lay_out, publish, publish_problems, with_remedy
from gate.github.workspace import Workspace
from gate.inputs.base import load_template
from gate.inputs.files import WorkTree
from gate.inputs.report import load_reports
from gate.privacy.redaction import keep_secret
from gate.run import Cases, run


@click.command("action")
def command() -> int:
    """Run as the GitHub Action: read INPUT_* and the event, judge, and publish the result."""
    # In CI the embedded judge runs only when named, whichever runner started the container.
    environment.configure({"CI": "true"})
    job, workspace = Job(environment.variables()), Workspace(environment.variables())
    keep_secret(job.input("github-token"))
    try:
        with runner.commands_stopped():
            result, pages, report_path = _judge_and_report(job, workspace)
    # Whatever ends a run must also replace the comment of the last one, which may be green.
    except InputError as error:
        publish_problems(error.problems, job)
        return BAD_INPUT
    except KeyboardInterrupt:
        publish_problems([Problem("The run was interrupted. Run the job again.")], job)
        return INCOMPLETE
    except Exception as error:
        publish_problems([Problem(f"Internal error. Please report it: {type(error).__name__}: {error}")], job)
        raise
    finally:
        workspace.hand_back()
    publish(result, pages, job, report_path)
    return result.exit_code


def _judge_and_report(job: Job, workspace: Workspace) -> tuple[Result, Pages, str]:
    flags = read_inputs(job)
    options, paths = _options(flags, job, workspace), report_paths(flags)
    for path in filter(None, (*paths, options.cache_dir)):
        workspace.claim(path)
    cases: Cases | None = None
    if flags["merge"]:
        result = _merged(flags["merge"], options, job)
    else:
        check_checkout(job.event)
        options, doubt = _with_approval(options, job)
        result, cases = run(options)
        if doubt and result.rules_from == "both" and result.outcome != "pass":
            result = replace(result, notices=(doubt, *result.notices))
    result, template = with_remedy(result, job.event), load_template(options)
    pages = lay_out(result, job, template)
    report(result, {"format": None, "output": paths}, template, cases, [options.baseline, options.template])
    return result, pages, workspace.relative(paths[0])


def _options(flags: Mapping[str, Any], job: Job, workspace: Workspace) -> Options:
    options = replace(
        options_from(source_of(flags), flags),
        base_ref=flags["base_ref"] or base_of(job.event),
        git_token=flags["github_token"],
        roots=workspace.roots,
    )
    if options.fail_on == "new" and not (options.base_ref or options.baseline):
        # With nothing to compare with, every finding is new, and the default branch would stay red.
        return replace(options, base_ref=job.event.before, base_rules=False)
    return options


def _with_approval(options: Options, job: Job) -> tuple[Options, str | None]:
    """Also return what to tell the reader if the reviews could not be read."""
    if not (options.base_ref and options.base_rules and job.client):
        return options, None
    try:
        return replace(options, approved_by=approver(job.client, job.event)), None
    except ApiError as error:
        remedy = "Give the job `permissions: pull-requests: read`." if error.denied else "Run the job again."
        return options, f"Reviews could not be read ({error}), so no approval counts. {remedy}"


def _merged(patterns: tuple[str, ...], options: Options, job: Job) -> Result:
    reports = load_reports(WorkTree(options.roots), patterns)
    check_reports(job.event, reports)
    result = merge(reports)
    if job.input("fail-on") and options.fail_on != result.fail_on:
        raise InputError(f"The shards ran with `fail-on: {result.fail_on}`. Set `fail-on` on the shards alone.")
    return result
