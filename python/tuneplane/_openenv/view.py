"""Decides which fields of an observation the policy sees, and writes them as text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any

Json = dict[str, Any]

_MAY_GIVE_AWAY = re.compile(
    r"answer|solution|secret|target|expected|correct_|truth|gold|label|reference|hidden|oracle", re.IGNORECASE
)
#: These tell the policy nothing, and would make one task look like many.
_BOOKKEEPING = {"metadata", "episode_id", "session_id", "game_id", "task_id", "seed"}
_NOTHING_SHOWN = "(nothing to show)"


class View:
    """``fields`` is the manifest's list. Without one, a field is shown unless its name suggests an answer."""

    def __init__(self, fields: list[str] | None) -> None:
        self._fields = fields

    def shown(self, observation: Json) -> Json:
        if self._fields is not None:
            return {path: field_at(observation, path) for path in self._fields}
        return {path: _without_answers(value) for path, value in _candidates(observation).items() if is_safe(path)}

    def text(self, observation: Json) -> str:
        return _as_text(self.shown(observation))

    def last_text(self, observation: Json, opening: Json) -> str:
        """A field that was empty at the reset and is filled at the end often reveals the answer."""
        shown = self.shown(observation)
        if self._fields is None:
            known = self.shown(opening)
            shown = {path: value for path, value in shown.items() if known.get(path) not in (None, "", [], {})}
        return _as_text(shown)

    def describe(self, opening: Json) -> str:
        """Tells the author what is shown and what is not."""
        shown = list(self.shown(opening))
        hidden = [path for path in paths_of(opening) if not {path, path.split(".")[0]} & set(shown)]
        advice = ' List the fields under "fields" to change that.' if self._fields is None else ""
        return f"The policy sees these fields: {_listed(shown)}. It does not see: {_listed(hidden)}.{advice}"

    def unknown_fields(self, known: Iterable[str]) -> list[str]:
        names = {*known, "metadata"}
        return [path for path in self._fields or [] if path.split(".")[0] not in names]


def field_at(observation: Json, path: str) -> Any:
    value: Any = observation
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def paths_of(observation: Json) -> list[str]:
    return [*(name for name in observation if name != "metadata"), *_metadata_of(observation)]


def is_safe(path: str) -> bool:
    name = path.split(".")[-1]
    return name not in _BOOKKEEPING and not _MAY_GIVE_AWAY.search(name)


def _candidates(observation: Json) -> Json:
    """An MCP environment's reset has no fields of its own, so it puts its task in the metadata."""
    own = {name: value for name, value in observation.items() if name != "metadata"}
    return own or _metadata_of(observation)


def _metadata_of(observation: Json) -> Json:
    return {f"metadata.{name}": value for name, value in (observation.get("metadata") or {}).items()}


def _without_answers(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_answers(item) for name, item in value.items() if is_safe(name)}
    return [_without_answers(item) for item in value] if isinstance(value, list) else value


def _as_text(shown: Json) -> str:
    filled = [(path.removeprefix("metadata."), value) for path, value in shown.items() if value not in (None, "")]
    if len(filled) == 1 and isinstance(filled[0][1], str):
        return filled[0][1]
    return "\n".join(f"{name}: {spell(value)}" for name, value in filled) or _NOTHING_SHOWN


def spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _listed(paths: list[str]) -> str:
    return ", ".join(paths) or "none"
