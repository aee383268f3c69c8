"""At the push: plays a few tasks with scripted replies, for what only a rollout shows."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field

from tuneplane._plugins.faults import is_fault
from tuneplane._sources.source import Json, Refused
from tuneplane._sources.verifiers_env.environment import Environment, Row
from tuneplane._sources.verifiers_env.parked import ParkedEpisode, score_reply

_NONSENSE = "zqxv wkjw"
_TURNS = 3
_FORMS = ("{}", "\\boxed{{{}}}", "<answer>{}</answer>", "#### {}")


@dataclass
class Trial:
    opening: list[Json]
    tools: list[Json]
    is_answered: bool = False
    warnings: list[str] = field(default_factory=list)


def try_nonsense(environment: Environment, row: Row) -> Trial:
    """Raises `Refused` for what the rollout does that cannot be hosted."""
    with contextlib.closing(ParkedEpisode(environment, row.packed)) as episode:
        trial = Trial(episode.messages or [], episode.tools)
        try:
            for _ in range(_TURNS):
                if episode.turn({"text": _NONSENSE}).done:
                    break
                trial.is_answered = True
            episode.score()
        except Refused:
            raise
        except Exception as error:
            cause = error.__cause__ or error
            told = f"{type(cause).__name__}: {cause}".splitlines()[0][:300]
            if is_fault(error):
                raise Refused(
                    f"A trial episode failed to reach a service ({told}). An environment has no network unless "
                    '"source.network" is true, and is never given an API key.'
                ) from error
            trial.warnings.append(f"A nonsense reply makes the environment fail ({told}). Such episodes are faults.")
    return trial


def pays_its_answer(environment: Environment, row: Row) -> bool:
    """A row's "answer" is whatever its reward functions want to be told, which may be an index or a test."""
    answer = row.fields.get("answer")
    if isinstance(answer, bool) or not isinstance(answer, (str, int, float)) or answer == "":
        return False
    for form in _FORMS:
        with contextlib.suppress(Exception):
            right, wrong = (
                score_reply(environment, row.packed, {"text": form.format(text)}) for text in (answer, _NONSENSE)
            )
            if right["reward"] > wrong["reward"]:
                return True
    return False
