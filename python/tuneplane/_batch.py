"""Plays many episodes in one request, through the episode server's ``/batch`` route."""

from __future__ import annotations

import contextlib
import http.client
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Union

from tuneplane._connection import RequestRefused, request_lines
from tuneplane._plain import plain

if TYPE_CHECKING:
    from tuneplane.episodes import Episode, Message

Line = dict[str, Any]
Turn = Union[str, Mapping[str, Any], None]


class Batch:
    """Episodes that are played in step. Each method takes and gives one entry for each episode, in their order.

    An episode that has ended ignores its entry. As with one episode, a fault never raises, and a lost connection does.
    """

    def __init__(self, episodes: Sequence[Episode]) -> None:
        self.episodes = list(episodes)

    def __len__(self) -> int:
        return len(self.episodes)

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def messages(self) -> list[list[Message]]:
        """The prompts."""
        return [episode.messages for episode in self.episodes]

    @property
    def done(self) -> list[bool]:
        return [episode.done for episode in self.episodes]

    @property
    def rewards(self) -> list[float | None]:
        """None for an episode that is open, or has faulted."""
        return [episode.reward for episode in self.episodes]

    def turn(self, turns: Sequence[Turn]) -> list[list[Message]]:
        """Takes an assistant turn in each episode, and gives the messages that answer it.

        A turn is a text, a chat message, or a dict with ``text``, ``tool_calls``, ``reasoning_content``,
        ``finish_reason`` and ``usage``. None leaves that episode as it is.
        """
        self._require_one_each(turns, "turns")
        return self._play([None if turn is None else {"action": turn_action(turn)} for turn in turns])

    def finish(self, texts: Sequence[Turn] | None = None) -> list[float | None]:
        """The rewards, with None for a fault: leave that rollout out.

        An episode that is still open takes its text, if it has one, as its last reply. It is then scored as it stands.
        In place of a text, a dict may give ``finish_reason`` and ``usage``, with or without ``text``.
        """
        texts = [None] * len(self) if texts is None else texts
        self._require_one_each(texts, "texts")
        self._play([{"action": _last_action(text), "finish": True} for text in texts])
        return self.rewards

    def close(self) -> None:
        """Abandons the episodes that are open."""
        abandon(self.episodes)

    def _play(self, lines: Sequence[Line | None]) -> list[list[Message]]:
        taken = take_steps(self.episodes, lines)
        answers = [[] if isinstance(answer, RequestRefused) else answer for answer in taken]
        for position, answer in enumerate(taken):
            if isinstance(answer, RequestRefused):
                place = f"Entry {position} of the batch was refused, and its episode is as it was"
                refusal = RequestRefused(answer.code, f"{place}. {answer.message}")
                refusal.answers = answers
                raise refusal
        return answers

    def _require_one_each(self, entries: Sequence[Any], name: str) -> None:
        if isinstance(entries, (str, Mapping)):
            raise TypeError(f"{name} must be a list, with one entry for each of the {len(self)} episodes.")
        if len(entries) != len(self):
            raise ValueError(f"The batch has {len(self)} episodes, and {len(entries)} {name}. Give one for each.")


def turn_action(turn: str | Mapping[str, Any]) -> Line:
    if not isinstance(turn, Mapping):
        return {"type": "turn", "text": plain(turn)}
    if "role" in turn:
        turn = {"text": turn.get("content"), **{key: turn.get(key) for key in ("tool_calls", "reasoning_content")}}
    action: Line = {"type": "turn", **plain(turn)}
    if isinstance(action.get("tool_calls"), list):
        action["tool_calls"] = [_flat_call(call) for call in action["tool_calls"]]
    return action


def _last_action(last: Turn) -> Line:
    if isinstance(last, Mapping) and "role" not in last and last.get("text") is None and not last.get("tool_calls"):
        return {"type": "finish", **plain({key: value for key, value in last.items() if value is not None})}
    return {"type": "finish"} if last is None else turn_action(last)


def _flat_call(call: Any) -> Any:
    """Chat templates and OpenAI's API put a call's name and arguments under ``function``."""
    is_nested = isinstance(call, dict) and isinstance(call.get("function"), dict)
    return {"id": call.get("id"), **call["function"]} if is_nested else call


def take_steps(episodes: Sequence[Episode], lines: Sequence[Line | None]) -> list[list[Message] | RequestRefused]:
    """The messages that answer each line, or why it was refused. A refusal keeps no other line from being taken."""
    answers: list[list[Message] | RequestRefused] = [[] for _ in episodes]
    playing = [(at, episodes[at], line) for at, line in enumerate(lines) if line and not episodes[at].done]
    if not playing:
        return answers
    sent = [{"session_id": episode._session_id, **line} for _, episode, line in playing]
    unanswered = dict(enumerate(playing))
    try:
        for reply in exchange(playing[0][1]._url, sent, work_s=playing[0][1]._work_s):
            position, episode, _ = unanswered.pop(reply["at"])
            answers[position] = _apply(reply, episode)
    except (OSError, http.client.HTTPException) as error:
        lost = [episode for _, episode, _ in unanswered.values()]
        for episode in lost:
            episode._lose(error)
        with contextlib.suppress(Exception):
            abandon(lost)
        raise
    return answers


def _apply(reply: Line, episode: Episode) -> list[Message] | RequestRefused:
    if reply.get("code") == "EPISODE_FAULTED":
        episode.done, episode.fault = True, reply["detail"]
        return []
    if "code" in reply:
        return RequestRefused(reply["code"], reply["detail"])
    if reply["done"]:
        episode.done, episode.reward = True, float(reply["reward"])
    episode.tools = reply["observation"].get("tools", episode._common_tools)
    messages: list[Message] = reply["observation"].get("messages", [])
    return messages


def abandon(episodes: Sequence[Episode]) -> None:
    still_open = [episode for episode in episodes if not episode.done]
    for episode in still_open:
        episode.done = True
    if still_open:
        list(exchange(still_open[0]._url, [{"session_id": one._session_id, "close": True} for one in still_open]))


def exchange(url: str, lines: Sequence[Line], *, together: int = 0, work_s: float = 0) -> Iterator[Line]:
    """The answers as they come, each with the position of its line under ``at``."""
    answered = 0
    for reply in request_lines(url, f"batch?together={together}" if together else "batch", lines, work_s=work_s):
        answered += 1
        yield reply
    if answered != len(lines):
        raise http.client.HTTPException(f"The episode server answered {answered} of a batch's {len(lines)} lines.")
