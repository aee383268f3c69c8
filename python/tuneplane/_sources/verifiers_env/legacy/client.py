"""The model that a legacy rollout is given."""

from __future__ import annotations

from typing import Any

import verifiers.legacy as vf
from verifiers.legacy.types import Response, ResponseMessage, ToolCall, Usage

from tuneplane._plain import plain
from tuneplane._sources.source import Json, Refused
from tuneplane._sources.verifiers_env import conversation, failures
from tuneplane._sources.verifiers_env.environment import Policy


class ParkingClient(vf.Client):  # type: ignore[misc]
    def __init__(self, policy: Policy) -> None:
        super().__init__(None)
        self._policy = policy
        self._state: Any = None

    async def get_response(self, prompt: Any, model: str, sampling_args: Any, tools: Any = None, **more: Any) -> Any:
        self._state = self._state or more.get("state")
        if self._state and self._state["timing"].scoring.start:
            # The request would show the policy what it is graded against.
            raise failures.note(Refused("A reward function asks the policy to judge. Judges cannot be hosted."))
        described = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in tools or []
        ]
        turn = await self._policy(chat_of(prompt), described)
        if turn is None:
            # On this error the rollout stops, and is scored as it stands.
            raise vf.OverlongPromptError
        message = ResponseMessage(
            content=turn["text"] or (None if turn["tool_calls"] else ""),
            tool_calls=[ToolCall(**call) for call in turn["tool_calls"]] or None,
            finish_reason=turn["finish_reason"],
            is_truncated=turn["finish_reason"] == "length",
        )
        usage = turn["usage"] and Usage(**turn["usage"], reasoning_tokens=0)
        return Response(id="turn", created=0, model=model, usage=usage, message=message)

    async def close(self) -> None:
        """It holds nothing."""


# The other abstract methods are the steps of the `get_response` that ours replaces.
ParkingClient.__abstractmethods__ = frozenset()


def chat_of(messages: Any) -> list[Json]:
    chat = []
    for message in plain(messages):
        role = "user" if message["role"] == "text" else message["role"]
        if message.get("tool_calls"):
            chat.append(conversation.said_in({"text": message["content"] or "", "tool_calls": message["tool_calls"]}))
        else:
            answers = {"tool_call_id": message["tool_call_id"]} if role == "tool" else {}
            chat.append({"role": role, "content": message["content"] or "", **answers})
    return chat
