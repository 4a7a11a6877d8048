"""Where a report's links point."""

from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import quote


@dataclass(frozen=True, slots=True)
class Links:
    #: Such as https://github.com/OWNER/REPO/blob/COMMIT.
    blob: str
    #: The page of the workflow run.
    run: str | None = None

    def at(self, commit: str) -> Self:
        return replace(self, blob=f"{self.blob.rstrip('/').rpartition('/')[0]}/{quote(commit, safe='')}")

    def to(self, file: str | None, line: int | None) -> str | None:
        """Return a line's address, or None for a file outside the repository."""
        if not file or file == "-" or file.startswith("/") or ".." in file.split("/"):
            return None
        address = f"{self.blob.rstrip('/')}/{uri(file)}"
        if not line:
            return address
        # GitHub renders these, and a rendered page has no line anchors.
        rendered = file.lower().endswith((".md", ".markdown", ".csv", ".tsv", ".rst"))
        return f"{address}{'?plain=1' if rendered else ''}#L{line}"


def uri(path: str) -> str:
    return quote(path.removeprefix("./"), errors="replace")
