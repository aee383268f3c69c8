"""verifiers sends the whole conversation with each request. An episode here is told only what is new in it."""

from __future__ import annotations

from typing import Any

from tuneplane._sources.source import Json, Outcome, Refused

_NOT_RUN = "The episode ended before this call was run."


def said_in(turn: Json) -> Json:
    """A turn as an assistant's message."""
    calls = [
        {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
        for call in turn["tool_calls"]
    ]
    return {"role": "assistant", "content": turn["text"], **({"tool_calls": calls} if calls else {})}


def added_to(history: list[Json], messages: list[Json]) -> list[Json]:
    if [_gist(message) for message in messages[: len(history)]] != [_gist(message) for message in history]:
        raise Refused(
            "The environment rewrites the conversation between turns, or starts another. An episode here is one "
            "conversation that only grows, so the policy would not see what the environment means it to."
        )
    return messages[len(history) :]


def after_last_turn(messages: list[Json]) -> list[Json]:
    turns = [index for index, message in enumerate(messages) if message["role"] == "assistant"]
    return messages[turns[-1] + 1 :] if turns else []


def outcome_of(turn: Json, added: list[Json], done: bool) -> Outcome:
    outcome = Outcome(messages=list(added), done=done)
    attachments: list[Json] = []
    for call in turn["tool_calls"]:
        answer = next((message for message in added if message.get("tool_call_id") == call["id"]), None)
        if answer:
            outcome.messages.remove(answer)
            text = _text_of(answer["content"])
            outcome.results.append({"value": text, "display": text})
            attachments += _attachments_of(answer["content"])
        elif done:
            outcome.results.append({"value": None, "display": _NOT_RUN})
        else:
            message = f'The environment did not answer the call of "{call["name"]}".'
            outcome.results.append({"error": {"error_type": "tool_not_found", "message": message}})
    # A tool's result is text here, so its images follow in a message of their own.
    if attachments:
        outcome.messages.insert(0, {"role": "user", "content": attachments})
    return outcome


def _gist(message: Json) -> tuple[Any, ...]:
    """What stays the same when verifiers converts a message to its own types and back."""
    content = message.get("content")
    calls = [call["id"] for call in message.get("tool_calls") or []]
    return message["role"], _text_of(content).strip(), _attachments_of(content), calls


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part["type"] == "text")
    return str(content or "")


def _attachments_of(content: Any) -> list[Json]:
    return [part for part in content if part["type"] != "text"] if isinstance(content, list) else []
