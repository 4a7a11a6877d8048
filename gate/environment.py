"""The one place that reads or sets environment variables."""

import os
from collections.abc import Mapping


def variables() -> Mapping[str, str]:
    """Return the live environment."""
    return os.environ


def setting(name: str) -> str | None:
    """Return a variable's value. A secret that a fork does not get arrives empty, which counts as unset."""
    return os.environ.get(name, "").strip() or None


def in_ci() -> bool:
    return any((setting(name) or "false").lower() not in ("false", "0") for name in ("CI", "GITHUB_ACTIONS"))


def configure(values: Mapping[str, str]) -> None:
    """Set variables that a library reads when it is imported."""
    os.environ.update(values)
