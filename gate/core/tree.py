"""Where files come from: the working directory, or a commit."""

from collections.abc import Iterable
from typing import Protocol


class Tree(Protocol):
    """Paths use `/`, and are absolute or relative to the working directory."""

    def size(self, path: str) -> int | None:
        """Return a file's size in bytes, or None if no file is there."""

    def read(self, path: str) -> bytes:
        """Return a file's bytes, or raise InputError."""

    def walk(self, folder: str) -> Iterable[str]:
        """List the files at any depth below a folder, with the folder as their prefix ("." gives none)."""
