"""The v1 API of verifiers 0.4: a package that exports a `Taskset`, and perhaps an `Env` and a `Harness`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf
from verifiers.v1.dialects.chat import message_to_wire
from verifiers.v1.utils import score

from tuneplane._sources.source import Json, Refused
from tuneplane._sources.verifiers_env import conversation, failures, strict_math
from tuneplane._sources.verifiers_env.environment import Ending, Environment, Policy, Row
from tuneplane._sources.verifiers_env.v1 import hosting, model, programs, settings

strict_math.guard(score)
model.install()
programs.install()

_NOT_FIELDS = {"prompt", "system_prompt", "idx", "id", "name", "description"}


def load(module: str, source: Json, split: str) -> Environment:
    return TasksetEnvironment(settings.build(module, source, split), source, split)


class TasksetEnvironment(Environment):
    def __init__(self, env: Any, source: Json, split: str) -> None:
        self._env = env
        self._source = source
        self._split = split
        self._task_class = type(env.taskset).task_type()
        self._serving: contextlib.AsyncExitStack | None = None

    async def play(self, packed: str, policy: Policy) -> Ending:
        await self._start_serving()
        traces: list[Any] = []

        def on_trace(trace: Any) -> None:
            traces.append(trace)
            if len(traces) > 1:
                raise failures.note(hosting.several_traces())

        async def ask(messages: list[Json], tools: list[Json]) -> Json | None:
            programs.note_tool_outages()
            turn = await policy(messages, tools)
            if turn is None:
                traces[0].stop("max_turns")
            return turn

        with model.answered_by(ask) as context:
            episode = await self._env.run_episode(self._task_of(packed), context, on_trace=on_trace)
        programs.note_tool_outages()
        return _ending_of(episode)

    def rows(self) -> Iterator[Row]:
        settings.refuse_default_split(self._env.taskset.config, self._source, self._split)
        hosting.check(self._env)
        for task in self._tasks():
            packed = task.data.model_dump_json()
            hosting.check_task(self._env, task, self._task_of(packed))
            yield Row(_prompt_of(task.data), task.data.model_dump(mode="json", exclude=_NOT_FIELDS), packed)

    def is_single_reply(self) -> bool:
        return not (self.is_dialogue() or hosting.toolsets_of(self._env) or hosting.interceptors_of(self._task_class))

    def is_dialogue(self) -> bool:
        return hosting.is_dialogue(self._env)

    def executing_part(self) -> str | None:
        harness = hosting.harness_of(self._env)
        return f'the harness "{harness.config.id}"' if harness.EXECUTES_CODE else None

    def _tasks(self) -> Iterator[Any]:
        """Two splits with the same settings are cut from one stream, of which the eval split has the start."""
        source, split = self._source, self._split
        count = source.get(f"{split}_tasks")
        if count is None and not self._env.taskset.bounded:
            raise Refused(f'The task set is endless. Say how many tasks to take, as in "{split}_tasks: 1000".')
        is_shared = source.get("train") == source.get("eval")
        if is_shared and "eval_tasks" not in source:
            raise Refused(
                '"source.train" and "source.eval" are equal, so nothing would be held out. Give each the settings '
                'that choose its tasks, or hold out the first ones with "eval_tasks: 100".'
            )
        start = source["eval_tasks"] if is_shared and split == "train" else 0
        return itertools.islice(self._env.taskset, start, count and start + count)

    def _task_of(self, packed: str) -> Any:
        data = self._task_class.data_type().model_validate_json(packed)
        return self._task_class(data, self._env.config.taskset.task)

    async def _start_serving(self) -> None:
        """Shared tool servers may be slow to start, so they last as long as the worker."""
        if self._serving is None:
            serving = contextlib.AsyncExitStack()
            await serving.enter_async_context(self._env.serving())
            self._serving = serving


def _prompt_of(data: Any) -> list[Json]:
    if data.prompt is None:
        return []
    system = [{"role": "system", "content": data.system_prompt}] if data.system_prompt else []
    asked = [vf.UserMessage(content=data.prompt)] if isinstance(data.prompt, str) else data.prompt
    return [*system, *map(message_to_wire, asked)]


def _ending_of(episode: Any) -> Ending:
    """verifiers adds up the rewards that are there, and calls an episode ok although a step of it timed out."""
    errors = [*episode.errors, *(error for trace in episode.traces for error in trace.errors)]
    cause = RuntimeError("\n".join(error.traceback or f"{error.type}: {error.message}" for error in errors))
    if not episode.traces:
        raise cause
    trace = episode.traces[0]
    if missing := [name for name, reward in trace.rewards.items() if reward is None]:
        problem = "a reward function timed out" if trace.is_timeout else "a reward function failed"
        raise failures.note_scoring(problem, cause if errors else RuntimeError(f"{', '.join(missing)} gave nothing."))
    if not episode.ok:
        raise cause
    if trace.is_timeout:
        raise RuntimeError(f"The rollout passed one of the environment's own timeouts: {trace.stop_condition}.")
    if not trace.rewards:
        raise failures.note_scoring("it recorded no reward")
    parts = {name: reward.score for name, reward in trace.rewards.items()}
    parts |= {name: value for name, value in trace.metrics.items() if name not in parts and value is not None}
    messages = [message_to_wire(message) for message in trace.branches[-1].messages] if trace.branches else []
    return Ending(trace.reward, parts, trace.stop_condition, conversation.after_last_turn(messages))
