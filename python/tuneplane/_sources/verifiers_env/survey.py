"""At the push: reads the rows of every split, and decides how the environment is hosted."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator

from tuneplane._plain import plain
from tuneplane._sources.source import Facts, Json, Refused
from tuneplane._sources.verifiers_env import trials
from tuneplane._sources.verifiers_env.environment import Environment, Row
from tuneplane._sources.verifiers_env.execution import find_execution
from tuneplane._sources.verifiers_env.package import Package

_ANSWERS_TRIED = 5
#: These differ between two copies of one task.
_BOOKKEEPING = re.compile(r"(.*_)?(id|uuid|idx|index|split)")
_NO_PROMPT = [{"role": "user", "content": "The environment opens this conversation."}]


class Survey:
    def __init__(self, environments: dict[str, Environment], package: Package, settings: Json) -> None:
        self._environments = environments
        self._rows = {split: list(environment.rows()) for split, environment in environments.items()}
        for split, rows in self._rows.items():
            if not rows:
                raise Refused(f'The source has no {split} tasks. Correct "source.{split}", or remove it.')
        self.facts = Facts(system=_common_system(self._all_rows()))
        for environment in environments.values():
            self.facts.warnings += environment.warnings()
        self._variant_of: Callable[[Row], object] = _answer_of
        self._find_shape()
        self._find_inputs()
        self._find_execution(package, settings.get("executes_code"))
        self._has_references = not self.facts.interactive and all(
            trials.pays_its_answer(environments[split], row)
            for split, rows in self._rows.items()
            for row in rows[:_ANSWERS_TRIED]
        )
        self.facts.warnings = list(dict.fromkeys(self.facts.warnings))

    def tasks(self, split: str) -> Iterator[Json]:
        for row in self._rows[split]:
            yield {
                "prompt": row.prompt[1 if self.facts.system else 0 :] or _NO_PROMPT,
                "answer": row.fields.get("answer") if self._has_references else None,
                "row": row.packed,
                **{column: _digest(self._variant_of(row)) for column in self.facts.inputs},
            }

    def _all_rows(self) -> list[Row]:
        return [row for rows in self._rows.values() for row in rows]

    def _find_shape(self) -> None:
        environments = self._environments.values()
        splits = list(self._rows)
        # The last row may belong to another member of a group of environments than the first.
        tried = [(splits[0], self._rows[splits[0]][0]), (splits[-1], self._rows[splits[-1]][-1])]
        played = [(row, trials.try_nonsense(self._environments[split], row)) for split, row in tried]
        first, last = (trial for _, trial in played)
        self.facts.warnings += first.warnings + last.warnings
        self.facts.tools = [tool for tool in first.tools if tool in last.tools]
        self.facts.dialogue = first.is_answered or last.is_answered or any(one.is_dialogue() for one in environments)
        self.facts.interactive = (
            self.facts.dialogue
            or not all(one.is_single_reply() for one in environments)
            or any(trial.tools or trial.opening != row.prompt for row, trial in played)
            # A task file's closing assistant turn is read as its answer, and is not served.
            or any(not row.prompt or row.prompt[-1]["role"] == "assistant" for row in self._all_rows())
        )

    def _find_inputs(self) -> None:
        """In a game such as Wordle all rows have one prompt, and differ only in what the policy has to find out."""
        if not self.facts.interactive:
            return
        for part, variant_of in [("answers", _answer_of), ("other fields, ids aside,", _content_of)]:
            for rows in self._rows.values():
                prompts = {_digest(row.prompt) for row in rows}
                if 2 * len(prompts) <= len({_digest([row.prompt, variant_of(row)]) for row in rows}):
                    self.facts.inputs, self._variant_of = ["variant"], variant_of
                    self.facts.warnings.append(
                        f"Most tasks share their prompt with others, so two are the same only if their {part} are too."
                    )
                    return

    def _find_execution(self, package: Package, declared: bool | None) -> None:
        part = next(filter(None, (one.executing_part() for one in self._environments.values())), None)
        if part and declared is False:
            raise Refused(f'Remove "source.executes_code", since {part} executes what the policy writes.')
        found = part or find_execution(package)
        self.facts.executes_policy_code = bool(found) if declared is None else declared
        if found and declared is None:
            advice = 'If that never runs what the policy writes, set "source.executes_code" to false.'
            reason = f"{part} executes what the policy writes." if part else f"{found}. {advice}"
            self.facts.warnings.append(f"The environment requires the sandbox: {reason}")


def _answer_of(row: Row) -> object:
    return row.fields.get("answer")


def _content_of(row: Row) -> object:
    return _without_bookkeeping(row.fields)


def _without_bookkeeping(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {key: _without_bookkeeping(one) for key, one in value.items() if not _BOOKKEEPING.fullmatch(str(key))}


def _common_system(rows: list[Row]) -> str | None:
    """A system message that every task has is kept out of their identities, so that copies elsewhere match."""
    first = rows[0].prompt[0] if rows[0].prompt else {}
    content = first.get("content")
    if first != {"role": "system", "content": content} or not isinstance(content, str) or not content.strip():
        return None
    is_common = all(row.prompt[:1] == [first] and len(row.prompt) > 1 for row in rows)
    return content if is_common and all(row.prompt[1]["role"] != "system" for row in rows) else None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:32]
