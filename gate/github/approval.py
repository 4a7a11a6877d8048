"""Whether someone else with write access has approved a pull request as it now stands."""

from typing import Any
from urllib.parse import quote

from gate.github.client import ApiError, Client, expected_shape
from gate.github.event import Event

#: Gitea has `owner`. GitHub reports its other roles as one of these or as `read`.
WRITERS = ("admin", "maintain", "write", "owner")
#: A review that only comments leaves the person's earlier decision standing.
UNDECIDED = ("COMMENTED", "COMMENT", "PENDING")


@expected_shape()
def approver(client: Client, event: Event) -> str | None:
    """Return who approved the head that is being judged. Raises ApiError when that cannot be known."""
    number = event.pull.number if event.pull else event.queued
    if number is None:
        return None
    reviews = client.retried(lambda: list(client.pages(f"pulls/{number}/reviews")))
    latest = {_login(review.get("user")): review for review in reviews if review["state"] not in UNDECIDED}
    approvals = {login: review for login, review in latest.items() if login and _approves(review)}
    if not approvals:
        return None

    pull = client.get(f"pulls/{number}")
    # A push takes a pull request out of the queue, so a merge group holds the head that the pull request has now.
    head = pull["head"]["sha"]
    if event.pull and event.pull.head != head:
        return None
    involved = {_login(pull["user"]), *_writers_of(client, head)}
    if event.pull and event.pull.pusher:
        involved.add(event.pull.pusher.lower())
    for login, review in approvals.items():
        name: str = review["user"]["login"]
        if review["commit_id"] == head and login not in involved and _can_write(client, name):
            return name
    return None


def _login(user: Any) -> str | None:
    """A deleted account, or a commit's address that belongs to no account, gives no user."""
    return str(user["login"]).lower() if user and user.get("login") else None


def _approves(review: Any) -> bool:
    is_bot = review["user"].get("type") == "Bot" or review["user"]["login"].endswith("[bot]")
    return review["state"] == "APPROVED" and not review.get("dismissed") and not is_bot


def _writers_of(client: Client, commit: str) -> set[str | None]:
    # This list is the one way to read a commit's accounts that GitHub and Gitea share.
    newest = _found(client, f"commits?sha={commit}&per_page=1&limit=1") or []
    return {_login(entry.get(role)) for entry in newest[:1] for role in ("author", "committer")}


def _can_write(client: Client, login: str) -> bool:
    access = _found(client, f"collaborators/{quote(login, safe='')}/permission") or {}
    return access.get("permission") in WRITERS


def _found(client: Client, path: str) -> Any:
    try:
        return client.get(path)
    except ApiError as error:
        if error.status == 404:
            return None
        raise
