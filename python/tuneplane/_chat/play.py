from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Optional

from tuneplane._chat.tokens import ChatFormat
from tuneplane.episodes import Batch, Episode, Message

#: Continues each context by one turn, and may give the tokens' log-probabilities.
Generate = Callable[[list[list[int]]], tuple[list[list[int]], Optional[list[list[float]]]]]


@dataclass
class Rollout:
    episode: Episode
    prompt_ids: list[int]
    completion_ids: list[int] = field(default_factory=list)
    #: 1 for the model's own tokens, and 0 for the environment's.
    mask: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    turns: list[Message] = field(default_factory=list)

    def extend(self, ids: list[int], is_own: bool, logprobs: list[float] | None = None) -> None:
        self.completion_ids += ids
        self.mask += [int(is_own)] * len(ids)
        self.logprobs += logprobs[: len(ids)] if logprobs else [0.0] * len(ids)


def play(
    batch: Batch,
    chat: ChatFormat,
    generate: Generate,
    max_tokens: int,
    anyone_left: Callable[[bool], bool] = bool,
) -> list[Rollout]:
    """Plays a batch of episodes, with tools or dialogue, until each is scored or has faulted.

    Where processes must generate together, ``anyone_left`` keeps this one going while any other has work.
    """
    rollouts = [Rollout(episode, chat.with_tools(episode.tools).prompt(episode.messages)) for episode in batch.episodes]
    active = rollouts
    while anyone_left(bool(active)):
        # With nothing left to say, it still takes part, and what it generates is dropped.
        turns, logprobs = generate([one.prompt_ids + one.completion_ids for one in active] or [rollouts[0].prompt_ids])
        taken, moves = [], []
        for position, rollout in enumerate(active):
            ids = turns[position][: max_tokens - len(rollout.completion_ids)]
            own_chat = chat.with_tools(rollout.episode.tools)
            context = rollout.prompt_ids + rollout.completion_ids
            rollout.turns.append(own_chat.read(ids, context))
            rollout.extend(ids, True, logprobs[position] if logprobs else None)
            taken.append(ids)
            is_cut_off = len(rollout.completion_ids) >= max_tokens and not chat.is_closed(ids)
            usage = {"prompt_tokens": len(context), "completion_tokens": len(ids)}
            reason = "length" if is_cut_off else "stop"
            moves.append({**move_of(rollout.turns[-1]), "finish_reason": reason, "usage": usage})
        going_on = []
        answers = Batch([one.episode for one in active]).turn(moves)
        for rollout, ids, responses in zip(active, taken, map(_without_ids, answers)):
            answer = [] if rollout.episode.done else chat.answer(rollout.turns[-1], ids, responses)
            if answer and len(rollout.completion_ids) + len(answer) < max_tokens:
                rollout.extend(answer, False)
                rollout.turns += responses
                going_on.append(rollout)
        active = going_on
    # Only the want of tokens leaves an episode open.
    batch.finish([{"finish_reason": "length"}] * len(rollouts))
    return rollouts


def take_turn(episode: Episode, turn: Message, **generation: Any) -> list[Message]:
    """Makes the assistant's tool calls, or else its reply, and gives what it should read next."""
    return _without_ids(episode.turn(**move_of(turn), **generation))


def move_of(turn: Message) -> Message:
    """An assistant's message as a turn of the episode. Chat templates have two names for its reasoning."""
    calls = [call["function"] for call in turn.get("tool_calls") or []]
    named = [{"name": str(call["name"]), "arguments": call["arguments"]} for call in calls]
    more = {"tool_calls": named, "reasoning_content": turn.get("reasoning_content") or turn.get("thinking")}
    return {"text": turn.get("content"), **{key: value for key, value in more.items() if value}}


def _without_ids(messages: list[Message]) -> list[Message]:
    """The model gave its calls no ids, so a chat template must not show it the ones that the server made up."""
    return [{key: value for key, value in message.items() if key != "tool_call_id"} for message in messages]
