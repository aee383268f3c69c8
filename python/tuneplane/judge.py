"""The platform's judge, for jobs and plugins. Whatever keeps it from answering raises ``tuneplane.Fault``."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tuneplane._service import call_service
from tuneplane._signals import outage

_NATURAL_ENDS = (None, "stop", "eos", "eos_token", "end_turn", "stop_sequence")


def score(rubric: str, task: Mapping[str, Any], rollout: Mapping[str, Any]) -> dict[str, Any]:
    """Scores by a published rubric, named with its version. A plugin verifier may return the result as it is."""
    return dict(call_service("judge", "/rubric", {"rubric": rubric, "task": dict(task), "rollout": dict(rollout)}))


def chat(messages: Sequence[Mapping[str, Any]], **parameters: Any) -> str:
    """The model's whole answer to these messages. ``parameters`` are those of OpenAI's chat completions."""
    completion = call_service("judge", "/v1/chat/completions", {**parameters, "messages": list(messages)})
    try:
        choice = completion["choices"][0]
        content = choice["message"].get("content")
    except (LookupError, TypeError, AttributeError):
        raise outage("judge", "its answer is not a chat completion") from None
    if not content or choice.get("finish_reason") not in _NATURAL_ENDS or _is_still_thinking(content):
        raise outage("judge", "its answer is empty, refused or cut off")
    return str(content)


def _is_still_thinking(text: str) -> bool:
    return text.lstrip().startswith("<think>") and "</think>" not in text
