"""NeMo Gym's resources protocol, in terms of the run's own episodes. It knows nothing of HTTP.

Gym posts a model's tool call to ``/<its name>``, whatever the name, so a model can reach every route. What it cannot
do is send the ``episode_key`` of its row, which it never sees. Inside a session, a request without that key is a tool
call, be it named ``verify`` or not.
"""

from __future__ import annotations

import hmac
import secrets
import threading
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from tuneplane.episodes import Environment, Episode, Message

# As long as the episode server keeps an idle session.
_IDLE_S = 6 * 3600
# Gym sends a request again when a connection drops, so a verified session has to outlive its /verify.
_VERIFIED_KEPT = 16_384


@dataclass
class Answer:
    """A text goes to the model as it is, and anything else is JSON."""

    body: Any
    status: int = 200
    session_id: str | None = None
    done: bool = False


@dataclass
class _Session:
    episode: Episode
    lock: threading.Lock = field(default_factory=threading.Lock)
    used_at: float = field(default_factory=time.monotonic)
    #: Gym shows a tool's error to the model and goes on, so it is kept here for /verify to fail with.
    failure: str | None = None


class Sessions:
    def __init__(self, environment: Environment, key: str) -> None:
        self._environment = environment
        self._key = key.encode()
        self._lock = threading.Lock()
        self._open: OrderedDict[str, _Session] = OrderedDict()
        self._verified: OrderedDict[str, _Session] = OrderedDict()

    def answer(self, route: str, body: Any, session_id: str | None) -> Answer:
        key = body.get("episode_key") if isinstance(body, dict) else None
        from_harness = isinstance(key, str) and hmac.compare_digest(key.encode(errors="replace"), self._key)
        if from_harness and route == "seed_session":
            return self._seed(body)
        session = self._find(session_id)
        if session_id is None or session is None:
            problem = "There is no such session. Post a row of this run to /seed_session, and keep its cookie."
            return Answer({"detail": problem}, 403)
        with session.lock:
            try:
                answer = self._step(session, route, body) if from_harness else _call_tool(session, route, body)
            except Exception as error:
                session.failure = f"The episode server failed: {type(error).__name__}: {error}"
                answer = Answer({"detail": session.failure}, 500)
        if from_harness and route == "verify":
            self._retire(session_id)
        answer.session_id = session_id
        answer.done = session.episode.done or session.failure is not None
        return answer

    def _seed(self, row: dict[str, Any]) -> Answer:
        if not isinstance(row.get("task_index"), int):
            return Answer({"detail": "The row has no task_index. Send it whole."}, 422)
        episode = self._environment.start(
            row["task_index"], train_step=row.get("train_step"), validation=row.get("validation") is True
        )
        session_id = secrets.token_hex(16)
        with self._lock:
            self._open[session_id] = _Session(episode)
            while next(iter(self._open.values())).used_at < time.monotonic() - _IDLE_S:
                self._open.popitem(last=False)
        return Answer({"dialogue": self._environment.is_dialogue}, session_id=session_id)

    def _step(self, session: _Session, route: str, body: dict[str, Any]) -> Answer:
        if route == "reply" and isinstance(body.get("text"), str):
            return Answer({"messages": [] if session.failure else session.episode.reply(body["text"])})
        if route == "verify" and isinstance(body.get("response"), dict):
            return _verify(session, body)
        return Answer({"detail": 'With the episode_key, post "text" to /reply or "response" to /verify.'}, 422)

    def _find(self, session_id: str | None) -> _Session | None:
        with self._lock:
            if session_id is None or session_id not in self._open:
                return self._verified.get(session_id or "")
            self._open.move_to_end(session_id)
            self._open[session_id].used_at = time.monotonic()
            return self._open[session_id]

    def _retire(self, session_id: str) -> None:
        with self._lock:
            if session_id in self._open:
                self._verified[session_id] = self._open.pop(session_id)
            if len(self._verified) > _VERIFIED_KEPT:
                self._verified.popitem(last=False)


def _call_tool(session: _Session, name: str, arguments: Any) -> Answer:
    if session.failure:
        return Answer({"detail": session.failure}, 500)
    return Answer(session.episode.call_tool(name, arguments))


def _verify(session: _Session, request: dict[str, Any]) -> Answer:
    episode = session.episode
    if session.failure:
        episode.close()
    response = request["response"]
    is_cut_off = (response.get("incomplete_details") or {}).get("reason") == "max_output_tokens"
    said = {"finish_reason": "length" if is_cut_off else None, "usage": response.get("usage")}
    reward = None if session.failure else episode.finish(_final_reply(response.get("output") or []), **said)
    if reward is None:
        # Every 200 needs a number, and trainers learn from that number whatever flag comes with it.
        return Answer({"detail": session.failure or episode.fault, "code": "EPISODE_FAULTED"}, 500)
    # `response` carries the training tokens, and goes back untouched. Gym averages every number that it is given.
    echoed = {name: value for name, value in request.items() if name not in ("episode_key", "task_index")}
    return Answer({**echoed, "reward": reward})


def _final_reply(output: list[Message]) -> str | None:
    """None for a rollout that does not end in the model's own words, which is scored as it stands."""
    spoken = [item for item in output if item.get("type") != "reasoning"]
    if not spoken or spoken[-1].get("role") != "assistant":
        return None
    content = spoken[-1].get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
