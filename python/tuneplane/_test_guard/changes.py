from __future__ import annotations

import os


class Changes:
    """The Python files that the policy wrote. Each entry of the list is "A" for added or "M", and then a path."""

    def __init__(self, listing: str) -> None:
        with open(listing, "rb") as file:
            self._kinds = {entry[1:]: entry[:1] for entry in os.fsdecode(file.read()).split("\0") if entry}

    def has(self, path: str) -> bool:
        return self._kind_of(path) is not None

    def has_added(self, path: str) -> bool:
        return self._kind_of(path) == "A"

    def _kind_of(self, path: str) -> str | None:
        """A link that the policy made counts for all that lies below it."""
        path = os.path.abspath(path)
        found = self._kinds.get(os.path.realpath(path))
        while not found and path != os.path.dirname(path):
            found, path = self._kinds.get(path), os.path.dirname(path)
        return found
