from __future__ import annotations

from typing import Any

import pytest
from tuneplane._chat import play as playing
from tuneplane._chat.play import move_of, take_turn
from tuneplane.episodes import Message


class Dialogue:
    """An episode that ends after a number of replies."""

    def __init__(self, replies: int) -> None:
        self.messages: list[Message] = []
        self.tools: list[Message] = []
        self.replies_left = replies
        self.done = False
        self.said: list[Any] = []

    def turn(self, text: str | None, tool_calls: Any = None) -> list[Message]:
        if tool_calls:
            return [{"tool_call_id": "made up", "content": f"{one['name']} {one['arguments']}"} for one in tool_calls]
        self.replies_left -= 1
        self.done = self.replies_left == 0
        return [] if self.done else [{"role": "user", "content": "More."}]


class Dialogues:
    def __init__(self, episodes: list[Dialogue]) -> None:
        self.episodes = episodes

    def turn(self, turns: list[Message]) -> list[list[Message]]:
        for episode, turn in zip(self.episodes, turns):
            episode.said.append((turn["finish_reason"], *turn["usage"].values()))
        return [episode.turn(turn["text"]) for episode, turn in zip(self.episodes, turns)]

    def finish(self, endings: list[Message]) -> None:
        for episode, ending in zip(self.episodes, endings):
            if not episode.done:
                episode.said.append(ending["finish_reason"])


@pytest.fixture(autouse=True)
def batches_of_dialogues(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(playing, "Batch", Dialogues)


def play(episodes: list[Dialogue], *arguments: Any, **options: Any) -> Any:
    return playing.play(Dialogues(episodes), *arguments, **options)


class Chat:
    """Every prompt is the token 1, and every answer of the environment is the token 9."""

    def with_tools(self, _tools: list[Message]) -> Chat:
        return self

    def prompt(self, _messages: list[Message]) -> list[int]:
        return [1]

    def read(self, ids: list[int], _context: list[int]) -> Message:
        return {"role": "assistant", "content": str(ids)}

    def is_closed(self, ids: list[int]) -> bool:
        return ids[-1] == 6

    def answer(self, *_: Any) -> list[int]:
        return [9]


def generate(contexts: list[list[int]]) -> tuple[list[list[int]], list[list[float]]]:
    return [[5, 6]] * len(contexts), [[-1.0, -2.0]] * len(contexts)


def test_only_the_models_own_tokens_are_learnt_from() -> None:
    short, long = play([Dialogue(1), Dialogue(2)], Chat(), generate, max_tokens=100)
    assert short.completion_ids == [5, 6]
    assert (long.completion_ids, long.mask, long.logprobs) == ([5, 6, 9, 5, 6], [1, 1, 0, 1, 1], [-1, -2, 0, -1, -2])


def test_a_rollout_that_runs_out_of_tokens_is_cut_and_still_scored() -> None:
    episode = Dialogue(99)
    [rollout] = play([episode], Chat(), generate, max_tokens=4)
    assert (rollout.completion_ids, rollout.logprobs) == ([5, 6, 9, 5], [-1, -2, 0, -1])
    assert episode.said == [("stop", 1, 2), ("length", 4, 1), "length"]


def test_a_turn_that_ends_by_itself_on_the_last_token_is_not_cut_off() -> None:
    episode = Dialogue(1)
    play([episode], Chat(), generate, max_tokens=2)
    assert episode.said == [("stop", 1, 2)]


def test_a_process_that_is_done_keeps_generating_with_the_others() -> None:
    batches = []
    others = iter([True, True, False])

    def counting(contexts: list[list[int]]) -> Any:
        batches.append(contexts)
        return generate(contexts)

    [rollout] = play([Dialogue(1)], Chat(), counting, 100, lambda _: next(others))
    assert (batches, rollout.completion_ids) == ([[[1]], [[1]]], [5, 6])


def test_a_turn_keeps_what_was_said_and_thought_beside_its_calls() -> None:
    call = {"name": "a", "arguments": {}}
    turn = {"content": "Let me see.", "thinking": "Hm.", "tool_calls": [{"function": call}]}
    assert move_of(turn) == {"text": "Let me see.", "reasoning_content": "Hm.", "tool_calls": [call]}


def test_tool_calls_are_made_in_order_and_are_no_reply() -> None:
    episode = Dialogue(1)
    calls = [{"function": {"name": name, "arguments": 1}} for name in "ab"]
    assert take_turn(episode, {"content": "", "tool_calls": calls}) == [{"content": "a 1"}, {"content": "b 1"}]
    assert not episode.done
