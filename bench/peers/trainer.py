"""`trainer.py <client> <url>` plays a trainer's steps with that client. Each line on stdin asks for one.

It prints how long the step waited for the environment, from the first reset to the last reward, in milliseconds.
"""

from __future__ import annotations

import asyncio
import json
import random
import sys
import time
from typing import Any, NamedTuple

REPLY_CHARACTERS = 8192
GROUP = 8
WORKING = [
    "First, the shop sells {0} apples, and then {1} more. That makes ${0} + {1} = {2}$ in all.",
    "Let me check that again:\n\\[ \\frac{{{0}}}{{{1}}} \\times {2} \\approx {3} \\]\n",
    'Wait, the question asks about "the two days", so {3} may be too many \u2014 or too few.',
    "\n\n**Step {0}.** We carry the 1, and write {1} below the line, which leaves {2}.",
    "That seems right, but I should consider whether anything else has to be counted here.",
]


class Rollout(NamedTuple):
    task_index: int
    arguments: dict[str, int]
    reply: str
    reward: float


def rollouts_of(step: int, count: int, tasks: list[dict[str, int]], reply_characters: int) -> list[Rollout]:
    """No two replies are alike, and every second one is right."""
    draw = random.Random(step)
    sentences = [form.format(*draw.sample(range(2, 9999), 4)) for form in WORKING * 100]
    rollouts = []
    for position in range(count):
        index = (step * count + position) // GROUP % len(tasks)
        reward = position % 2
        ending = f"\n\nThe answer is {tasks[index]['a'] + tasks[index]['b'] + 1 - reward}."
        working = " ".join(draw.choices(sentences, k=reply_characters // 60))
        rollouts.append(Rollout(index, tasks[index], working[: reply_characters - len(ending)] + ending, reward))
    return rollouts


class BatchClient:
    def __init__(self, url: str) -> None:
        from tuneplane.episodes import Environment

        self._environment = Environment(url)

    def connect(self, count: int) -> None:
        """Its one connection is open already."""

    def play(self, step: int, rollouts: list[Rollout], calls: int, finish: bool) -> tuple[list[Any], list[Any]]:
        batch = self._environment.start_many([one.task_index for one in rollouts], train_step=step)
        results: list[Any] = []
        for _ in range(calls):
            turns = [{"tool_calls": [{"name": "add", "arguments": one.arguments}]} for one in rollouts]
            results += [int(message["content"]) for [message] in batch.turn(turns)]
        return results, batch.finish([one.reply for one in rollouts]) if finish else []


class OpenEnvClient:
    """A socket for each rollout, all driven at once from one event loop, which is the fastest way to use it."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._loop = asyncio.new_event_loop()
        self._clients: list[Any] = []

    def connect(self, count: int) -> None:
        self._loop.run_until_complete(self._connect(count))

    def play(self, step: int, rollouts: list[Rollout], calls: int, finish: bool) -> tuple[list[Any], list[Any]]:
        return self._loop.run_until_complete(self._play(rollouts, calls))

    async def _connect(self, count: int) -> None:
        from openenv.core import GenericEnvClient

        while len(self._clients) < count:
            self._clients.append(GenericEnvClient(self._url, message_timeout_s=600, websocket_ping_interval_s=None))
            await self._clients[-1].connect()

    async def _play(self, rollouts: list[Rollout], calls: int) -> tuple[list[Any], list[Any]]:
        pairs = list(zip(self._clients, rollouts))
        await asyncio.gather(*(client.reset(index=one.task_index) for client, one in pairs))
        results: list[Any] = []
        for _ in range(calls):
            steps = (
                client.step({"type": "call_tool", "tool_name": "add", "arguments": one.arguments})
                for client, one in pairs
            )
            results += [step.observation["result"]["data"] for step in await asyncio.gather(*steps)]
        scored = await asyncio.gather(*(client.step({"text": one.reply}) for client, one in pairs))
        return results, [step.reward for step in scored]


class BatchClassClient(BatchClient):
    """For ``sums_class.py``, whose action is the tool ``act``."""

    def play(self, step: int, rollouts: list[Rollout], calls: int, finish: bool) -> tuple[list[Any], list[Any]]:
        batch = self._environment.start_many([one.task_index for one in rollouts], train_step=step)
        results: list[Any] = []
        for _ in range(calls):
            turns = [{"tool_calls": [{"name": "act", "arguments": one.arguments}]} for one in rollouts]
            results += [int(message["content"]) for [message] in batch.turn(turns)]
        batch.turn([{"tool_calls": [{"name": "act", "arguments": {"text": one.reply}}]} for one in rollouts])
        return results, batch.finish()


class OpenEnvClassClient(OpenEnvClient):
    async def _play(self, rollouts: list[Rollout], calls: int) -> tuple[list[Any], list[Any]]:
        pairs = list(zip(self._clients, rollouts))
        await asyncio.gather(*(client.reset(seed=one.task_index) for client, one in pairs))
        results: list[Any] = []
        for _ in range(calls):
            steps = await asyncio.gather(*(client.step(one.arguments) for client, one in pairs))
            results += [int(step.observation["text"]) for step in steps]
        scored = await asyncio.gather(*(client.step({"text": one.reply}) for client, one in pairs))
        return results, [step.reward for step in scored]


CLIENTS: dict[str, type[BatchClient | OpenEnvClient]] = {
    "batch": BatchClient,
    "openenv": OpenEnvClient,
    "batch-class": BatchClassClient,
    "openenv-class": OpenEnvClassClient,
}


def main() -> None:
    client = CLIENTS[sys.argv[1]](sys.argv[2])
    tasks = json.loads(sys.stdin.readline())
    for step, line in enumerate(sys.stdin):
        asked = json.loads(line)
        calls, finish = asked["calls"], not asked.get("leaveOpen")
        rollouts = rollouts_of(step, asked["episodes"], tasks, REPLY_CHARACTERS)
        client.connect(len(rollouts))
        started = time.perf_counter()
        results, rewards = client.play(step, rollouts, calls, finish)
        waited = time.perf_counter() - started
        if results != [sum(one.arguments.values()) for one in rollouts] * calls:
            raise SystemExit("A tool's result is wrong.")
        if finish and rewards != [one.reward for one in rollouts]:
            raise SystemExit("A reward is wrong.")
        print(waited * 1000, flush=True)


main()
