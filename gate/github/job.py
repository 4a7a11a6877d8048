"""The job in which the Action runs, as the runner's variables describe it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from gate.github.client import Client
from gate.github.event import Event, read_event
from gate.reports.links import Links


@dataclass(frozen=True)
class Job:
    variables: Mapping[str, str] = field(repr=False)

    def input(self, name: str) -> str | None:
        """The runner passes an input that was not given as an empty one."""
        return self.variables.get(f"INPUT_{name.upper()}", "").strip() or None

    def choice(self, name: str) -> str | None:
        return (self.input(name) or "").lower() or None

    @property
    def is_partial(self) -> bool:
        """A shard or a dry run has no whole verdict, so it neither comments nor annotates findings."""
        return bool(self.input("shard")) or self.choice("dry-run") == "true"

    @cached_property
    def event(self) -> Event:
        return read_event(self.variables)

    @cached_property
    def client(self) -> Client | None:
        token, repository = self.input("github-token"), self.variables.get("GITHUB_REPOSITORY")
        api_url = self.variables.get("GITHUB_API_URL")
        return Client(api_url, repository, token) if api_url and repository and token else None

    def links(self, commit: str | None) -> Links | None:
        """Lines are those of the commit that was judged. In a test merge they can differ from the head's."""
        server, repository = self.variables.get("GITHUB_SERVER_URL"), self.variables.get("GITHUB_REPOSITORY")
        if not (server and repository):
            return None
        home, run = f"{server.rstrip('/')}/{repository}", self.variables.get("GITHUB_RUN_ID")
        commit = commit or self.variables.get("GITHUB_SHA") or "HEAD"
        return Links(f"{home}/blob/{commit}", f"{home}/actions/runs/{run}" if run else None)
