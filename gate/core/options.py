"""What the command line or the Action asks of one run."""

from dataclasses import dataclass, field

from gate.core.config import RuleOptions, SuiteConfig
from gate.core.result import FailOn


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves a setting to the configuration. A value overrides the head's and the base's alike."""

    #: The path of a configuration file, or one suite given by flags.
    source: str | SuiteConfig
    overrides: RuleOptions = field(default_factory=RuleOptions)
    fields: dict[str, str] = field(default_factory=dict)

    model: str | None = None
    base_url: str | None = None
    votes: int | None = None
    mask_pii: bool = False
    concurrency: int = 32
    max_cost: float | None = None
    max_tokens: int | None = None
    #: In seconds from the start of the run.
    deadline: float | None = None
    dry_run: bool = False
    #: None keeps nothing between runs.
    cache_dir: str | None = ".policyeval"
    shard: tuple[int, int] | None = None

    fail_on: FailOn = "any"
    min_pass_rate: float | None = None
    baseline: str | None = None
    template: str | None = None
    #: The commit with which findings are compared, and whose rules apply too unless `base_rules` is off.
    base_ref: str | None = None
    base_rules: bool = True
    #: Someone else with write access who has approved the head commit. The head's rules then apply alone.
    approved_by: str | None = None
    #: Lets git fetch a base commit that the checkout lacks.
    git_token: str | None = field(default=None, repr=False)
    #: If any are given, no file outside these folders is read.
    roots: tuple[str, ...] = ()
