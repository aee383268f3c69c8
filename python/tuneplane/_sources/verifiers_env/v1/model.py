"""The model of a v1 rollout. Whatever address verifiers sends a request to, it ends here and opens no connection."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from typing import Any, NoReturn

import httpx
import verifiers.v1 as vf
from verifiers.v1 import judge
from verifiers.v1.clients import eval as eval_client

from tuneplane._sources.source import Json, Refused
from tuneplane._sources.verifiers_env import conversation, failures
from tuneplane._sources.verifiers_env.environment import Policy
from tuneplane._sources.verifiers_env.v1 import hosting

_BASE_URL = "http://policy.invalid/v1"
_policies: list[Policy] = []


def install() -> None:
    eval_client.build_async_httpx = lambda _config: httpx.AsyncClient(transport=httpx.MockTransport(_answer))
    judge.build_async_openai = _refuse_judge


@contextlib.contextmanager
def answered_by(policy: Policy) -> Iterator[Any]:
    """Gives the context to run an episode with."""
    _policies.append(policy)
    try:
        yield vf.ModelContext("policy", vf.EvalClientConfig(base_url=_BASE_URL, api_key_var="TUNEPLANE_NO_KEY"))
    finally:
        _policies.remove(policy)


def _refuse_judge(_config: Any) -> NoReturn:
    raise failures.note(hosting.outside_judge())


async def _answer(request: Any) -> Any:
    if request.method != "POST":
        return httpx.Response(404)
    if str(request.url) != f"{_BASE_URL}/chat/completions":
        raise failures.note(Refused(f"The environment calls a model at {request.url}, and not the policy's chat API."))
    body = json.loads(request.content)
    turn = await _policies[-1](body["messages"], [_tool_of(tool["function"]) for tool in body.get("tools") or []])
    if turn is None:
        return httpx.Response(400, json={"error": {"message": "The policy has no turns left."}})
    message = conversation.said_in(turn)
    reply = {"id": "turn", "created": 0, "model": "policy", "usage": turn["usage"]}
    choice = {"index": 0, "finish_reason": turn["finish_reason"]}
    if not body.get("stream"):
        return httpx.Response(
            200, json={**reply, "object": "chat.completion", "choices": [{**choice, "message": message}]}
        )
    for index, call in enumerate(message.get("tool_calls", [])):
        call["index"] = index
    chunk = {**reply, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
    events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
    return httpx.Response(200, text=events, headers={"content-type": "text/event-stream"})


def _tool_of(function: Json) -> Json:
    schema = function.get("parameters") or {"type": "object"}
    return {"name": function["name"], "description": function.get("description") or "", "input_schema": schema}
