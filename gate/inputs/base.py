"""The base commit: its rules, which a pull request cannot edit, and its cases."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from gate.core.case import Case, Generation
from gate.core.config import SuiteConfig
from gate.core.errors import InputError, Problem
from gate.core.options import Options
from gate.core.plan import Plan
from gate.core.result import Result, RulesFrom
from gate.core.succession import aligned, held_cases, successor, with_distinct_ids
from gate.core.suite import Suite
from gate.core.tree import Tree
from gate.git import CommitTree, GitError, open_commit, tracks
from gate.inputs.files import STANDARD_INPUT, WorkTree, read_text
from gate.inputs.moved import source_at
from gate.inputs.plan import cases_of, config_of, plan_of, standard_of
from gate.inputs.report import load_report


@dataclass
class Base:
    rules_from: RulesFrom = "head"
    commit: str | None = None
    #: The base's own cases, under its own configuration.
    own: Plan | None = None
    #: The head's cases and those that it removed, under the base's configuration.
    applied: Plan | None = None
    baseline: Result | None = None
    errors: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def load_base(options: Options, head: Plan) -> Base:
    base = Base()
    if not options.base_ref:
        _add_baseline(base, options, None)
        return base
    try:
        with open_commit(options.base_ref, options.git_token) as tree:
            base.commit = tree.commit
            _add_plans(base, options, tree, head)
            _add_baseline(base, options, tree)
    except GitError as error:
        problem = f"The base commit {options.base_ref} could not be read ({error})."
        if options.base_rules:
            remedy = "Check out the repository with git and a token that can read it, or fetch the commit first."
            return Base("base_unreadable", errors=[f"{problem} {remedy}"])
        base = Base(notices=[f"{problem} Findings are not compared with it."])
        _add_baseline(base, options, None)
    return base


def _add_plans(base: Base, options: Options, tree: CommitTree, head: Plan) -> None:
    own, absence = _own_plan(base, options, tree, head)
    if own:
        # Neither side may send what the other would mask.
        base.own = own = replace(aligned(own, head), mask_pii=own.mask_pii or head.mask_pii)
    if not options.base_rules:
        base.rules_from = "head"
    elif not own:
        base.rules_from = absence
    elif options.approved_by:
        base.rules_from = "approved"
    else:
        base.rules_from = "both"
        suites = (replace(suite, cases=_held_to(base, suite, own, head, options)) for suite in own.suites)
        base.applied = replace(own, suites=tuple(suites))


def _own_plan(base: Base, options: Options, tree: CommitTree, head: Plan) -> tuple[Plan | None, RulesFrom]:
    """Load what is valid, suite by suite: one broken file does not free a pull request from the other rules."""
    if (source := source_at(tree, options.source, head)) is None:
        return None, "base_absent"
    try:
        config = config_of(tree, replace(options, source=source))
    except InputError as error:
        base.notices.append(f"The base's configuration is invalid: {error.problems[0]}")
        return None, "base_invalid"
    suites = []
    for suite in config.suites:
        try:
            standard = standard_of(tree, suite, config, options)
        except InputError as error:
            base.notices.append(f"The base's rules for {suite.name} are invalid and do not apply: {error.problems[0]}")
            continue
        suites.append(Suite(suite, standard, _readable_cases(base, tree, suite, options)))
    return plan_of(config, suites, options) if suites else None, "base_invalid"


def _readable_cases(base: Base, tree: Tree, suite: SuiteConfig, options: Options) -> tuple[Case, ...]:
    """One bad record or file must not hide the others."""
    problems: list[Problem] = []
    patterns = tuple(pattern for pattern in suite.patterns if pattern != STANDARD_INPUT)
    try:
        cases = cases_of(tree, suite.model_copy(update={suite.kind: patterns}), options, problems)
    except InputError as error:
        cases, problems = (), list(error.problems)
    if problems:
        whose = "the working tree's" if isinstance(tree, WorkTree) else "its own"
        base.notices.append(f"The base's suite {suite.name} cannot read all of {whose} cases: {problems[0]}")
    return tuple(with_distinct_ids(cases))


def _held_to(base: Base, suite: Suite, own: Plan, head: Plan, options: Options) -> tuple[Case, ...]:
    heir, tree = successor(suite, own, head), WorkTree(options.roots)
    in_its_files: tuple[Case, ...] = ()
    if not heir or heir.config != suite.config:
        # The head may have narrowed the patterns, or mapped other fields.
        in_its_files = _readable_cases(base, tree, suite.config, options)
    generation = _edited_generation(suite, heir, tree)
    cases = held_cases(suite, own, head, in_its_files)
    return tuple(replace(case, generation=generation) if generation and case.generation else case for case in cases)


def _edited_generation(suite: Suite, heir: Suite | None, tree: Tree) -> Generation | None:
    """Find the head's prompt. Removing a case, or pointing the suite at another file, must not hide an edit."""
    before, after = (each.cases[0].generation if each and each.cases else None for each in (suite, heir))
    file = before.system_prompt_file if before else None
    if before and file and (not after or after.system_prompt_file != file) and tree.size(file) is not None:
        edited = replace(before, system_prompt=read_text(tree, file))
        if edited != before:
            return edited
    return after


def _add_baseline(base: Base, options: Options, commit: CommitTree | None) -> None:
    if not options.baseline:
        return
    if commit and _from_base(options, options.baseline):
        try:
            base.baseline = load_report(commit, options.baseline)
        except InputError as error:
            base.notices.append(f"A tracked baseline is read from the base, and excuses nothing here: {error}")
    else:
        base.baseline = load_report(WorkTree(options.roots), options.baseline)


def _from_base(options: Options, path: str) -> bool:
    return bool(options.base_ref) and options.base_rules and not options.approved_by and tracks(path)


@contextmanager
def _trusted_tree(options: Options, path: str) -> Iterator[Tree]:
    if options.base_ref and _from_base(options, path):
        with open_commit(options.base_ref, options.git_token) as commit:
            yield commit
    else:
        yield WorkTree(options.roots)


def load_template(options: Options) -> str | None:
    """Return the user's template. One that git tracks is the base's, and None until the base has it."""
    if not options.template:
        return None
    with suppress(GitError), _trusted_tree(options, options.template) as tree:
        if isinstance(tree, WorkTree) or tree.size(options.template) is not None:
            return read_text(tree, options.template)
    return None
