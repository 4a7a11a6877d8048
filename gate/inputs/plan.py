"""From a configuration, the flags and a tree of files to a plan."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gate.core.case import Case, Generation
from gate.core.config import Config, RuleOptions, SuiteConfig, Waiver
from gate.core.errors import InputError, Problem
from gate.core.framework import PassPolicy
from gate.core.options import Options
from gate.core.plan import Plan
from gate.core.suite import NoteStandard, RuleStandard, Standard, Suite, SummaryStandard
from gate.core.summary_metrics import by_metric, canonical
from gate.core.tree import Tree
from gate.inputs.cases import load_cases
from gate.inputs.documents import load_config, load_framework, load_policy
from gate.inputs.files import read_text
from gate.privacy.echoes import Echoes
from gate.privacy.results import public_id


def load_plan(tree: Tree, options: Options) -> Plan:
    """Load every suite, and raise one error with the problems of all."""
    config = config_of(tree, options)
    suites = []
    problems: list[Problem] = []
    for suite in config.suites:
        try:
            suites.append(Suite(suite, standard_of(tree, suite, config, options), cases_of(tree, suite, options)))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*dict.fromkeys(problems))
    return plan_of(config, suites, options)


def config_of(tree: Tree, options: Options) -> Config:
    return load_config(tree, options.source) if isinstance(options.source, str) else Config(suites=(options.source,))


def plan_of(config: Config, suites: list[Suite], options: Options) -> Plan:
    return Plan(
        tuple(suites),
        model=options.model or config.model,
        votes=options.votes or config.votes or 1,
        mask_pii=options.mask_pii or bool(config.mask_pii),
        min_pass_rate=config.min_pass_rate if options.min_pass_rate is None else options.min_pass_rate,
        waivers=tuple(_as_reported(config.waivers, suites)),
    )


def _as_reported(waivers: Sequence[Waiver], suites: Sequence[Suite]) -> Iterator[Waiver]:
    """Findings are redacted in the light of their case, and a waiver may have been written from the case's file."""
    quoted = suites if any(waiver.quote for waiver in waivers) else ()
    cases = {(name, case.id): case for suite in quoted for case in suite.cases for name in (suite.name, None)}
    for waiver in waivers:
        id = public_id(waiver.case)
        echoes = Echoes.of(case) if (case := cases.get((waiver.suite, id))) else Echoes(())
        yield waiver.model_copy(update={"case": id, "quote": waiver.quote and echoes.redact(waiver.quote)})


def standard_of(tree: Tree, suite: SuiteConfig, config: Config, options: Options) -> Standard:
    if suite.policy:
        settings = {
            name: value
            for layer in (config, suite, options.overrides)
            for name in RuleOptions.model_fields
            if (value := getattr(layer, name)) is not None
        }
        return RuleStandard(load_policy(tree, suite.policy), **settings)
    if suite.framework:
        framework = load_framework(tree, suite.framework)
        return NoteStandard(framework, suite.pass_policy or PassPolicy(), suite.custom_instruction)
    metrics = tuple(map(canonical, suite.summary_metrics or ()))
    if metrics and not suite.thresholds and isinstance(options.source, str):
        # With neither a threshold nor the check of its claims, a configured gate could never fail.
        metrics += ("factual_consistency",)
    return SummaryStandard(
        metrics or None,
        by_metric(suite.thresholds or {}),
        by_metric(suite.custom_prompt_instructions or {}),
    )


def cases_of(
    tree: Tree, suite: SuiteConfig, options: Options, left_out: list[Problem] | None = None
) -> tuple[Case, ...]:
    cases = load_cases(
        tree,
        suite.patterns,
        kind=suite.kind,
        fields=suite.fields | options.fields,
        note_column=suite.note_column,
        replies=suite.generate is None,
        left_out=left_out,
    )
    generation = None
    if suite.generate and cases:
        file = suite.generate.system_prompt_file
        prompt = read_text(tree, file) if file else None
        generation = Generation(suite.generate.model, prompt, file, suite.generate.temperature)
    return tuple(replace(case, id=public_id(case.id), generation=generation) for case in cases)
