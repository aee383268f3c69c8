"""Connects TRL's ``GRPOTrainer`` to the run's environment::

    from tuneplane.integrations.trl import grpo_arguments

    GRPOTrainer(model=model, args=config, **grpo_arguments(validation=0.05)).train()

A faulted rollout gets None from every reward function. TRL then leaves it out of its group's mean and spread, and gives
it no advantage.
"""

from __future__ import annotations

import asyncio
import copy
import importlib.metadata
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import datasets
import transformers

from tuneplane import report
from tuneplane._chat.play import move_of, play
from tuneplane._chat.tokens import ChatFormat, ends_by_itself
from tuneplane._chat.tool_loop import ToolLoop, interruption_of, watch_completions
from tuneplane.episodes import Batch, Environment, Episode, Message
from tuneplane.integrations.huggingface import TrainerCallback
from tuneplane.mixing import Mix

RewardFunction = Callable[..., Any]

_SAMPLES_PER_STEP = 4


def grpo_arguments(
    environment: Environment | None = None,
    *,
    validation: float = 0.0,
    seed: int = 0,
    reward_funcs: Sequence[RewardFunction] = (),
) -> dict[str, Any]:
    """The datasets, reward functions, tools and callbacks for a ``GRPOTrainer``. A mix is drawn by weight.

    ``validation`` is the share of the train split that becomes ``eval_dataset``. ``reward_funcs`` are added to the
    environment's reward, and must come through here: TRL counts a fault as 0 if any other function gives a number.
    """
    environment = environment or Environment()
    scorer = Scorer(environment)
    mix = Mix(environment)
    learnt, held_back = mix.hold_back(validation, seed)
    plays_itself = environment.is_dialogue or environment.is_dynamic
    arguments = {
        "train_dataset": task_dataset(environment, mix.draw(learnt, seed), False, plays_itself),
        "eval_dataset": task_dataset(environment, held_back, True, plays_itself) if held_back else None,
        "reward_funcs": [scorer.environment, *map(scorer.unless_faulted, reward_funcs)],
        "callbacks": [scorer, TrainerCallback(eval_prefix="validation")],
    }
    if plays_itself:
        arguments["rollout_func"] = rollout_func
    elif environment.tools:
        # Unsloth puts its own class here when it is imported.
        from trl import GRPOTrainer

        watch_completions(GRPOTrainer)
        arguments["environment_factory"] = scorer.tool_loop.tools_class(environment.tools)
    return arguments


def rollout_func(prompts: list[list[Message]], trainer: Any) -> dict[str, Any]:
    """Plays whole episodes. TRL's own loop knows no user who answers back, and takes prompts and tools as fixed."""
    environment = Environment()
    is_learning = trainer.model.training
    labels = {"train_step": trainer.state.global_step + is_learning, "validation": not is_learning}
    batch = environment.start_many([prompt[0]["task_index"] for prompt in prompts], **labels)
    chat = ChatFormat(trainer.processing_class, environment.tools, trainer.chat_template_kwargs)
    # Its fourth argument is newer than some releases that other frameworks pin.
    single = [1] if "num_generations" in inspect.signature(trainer._generate_single_turn).parameters else []
    has_logprobs = False

    def generate(contexts: list[list[int]]) -> Any:
        nonlocal has_logprobs
        turns, logprobs = trainer._generate_single_turn(contexts, None, {}, *single)[:2]
        has_logprobs = logprobs is not None
        return turns, logprobs

    def anyone_left(is_left: bool) -> bool:
        from accelerate.utils import gather_object

        return any(gather_object([is_left]))

    rollouts = play(batch, chat, generate, trainer.max_completion_length, anyone_left)
    return {
        "prompt_ids": [one.prompt_ids for one in rollouts],
        "completion_ids": [one.completion_ids for one in rollouts],
        "logprobs": [one.logprobs for one in rollouts] if has_logprobs else None,
        "env_mask": [one.mask for one in rollouts],
        "episode_reward": batch.rewards,
        "episode_opening": batch.messages,
    }


def marked_prompt(task: dict[str, Any]) -> list[Message]:
    """A ``rollout_func`` is given prompts alone, so each carries its task's index. Chat templates ignore the key."""
    return [{**message, "task_index": task["index"]} for message in task["messages"]]


def task_dataset(environment: Environment, indexes: list[int], is_validation: bool, is_marked: bool) -> Any:
    """Only indexes are stored. Prompts are fetched as they are drawn, so a large split costs nothing up front."""

    def with_prompts(rows: dict[str, list[int]]) -> dict[str, Any]:
        fetched = {index: environment.task(index) for index in set(rows["task_index"])}
        # TRL adds to each row's prompt, so the rows of a group must not share one.
        tasks = [copy.deepcopy(fetched[index]) for index in rows["task_index"]]
        prompts = [marked_prompt(task) if is_marked else task["messages"] for task in tasks]
        return {**rows, "prompt": prompts, "is_validation": [is_validation] * len(tasks)}

    return datasets.Dataset.from_dict({"task_index": indexes}).with_transform(with_prompts)


class Scorer(transformers.TrainerCallback):  # type: ignore[misc]
    """The environment's reward function. It is a callback too, to label episodes with their step."""

    def __init__(self, environment: Environment) -> None:
        release = importlib.metadata.version("trl")
        if tuple(map(int, release.split(".")[:2])) < (1, 6):
            raise RuntimeError(f"TRL {release} would count a fault as a reward of 0. Install 1.6 or later.")
        self._environment = environment
        self._state: Any = None
        self._tokenizer: Any = None
        self._latest: list[float | None] = []
        self.tool_loop = ToolLoop(self.start_many)

    def on_init_end(self, args: Any, state: Any, control: Any, processing_class: Any = None, **kwargs: Any) -> None:
        self._tokenizer = processing_class

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._state = state

    def start(self, task_index: int, is_validation: bool) -> Episode:
        return self.start_many([task_index], is_validation).episodes[0]

    def start_many(self, indexes: list[int], is_validation: bool) -> Batch:
        return self._environment.start_many(indexes, train_step=self._step(is_validation), validation=is_validation)

    def environment(self, prompts: Any, completions: Any, task_index: Any, is_validation: Any, **columns: Any) -> Any:
        self._latest = columns.get("episode_reward") or []
        if not self._latest:
            played = columns.get("environments")
            batch = self.tool_loop.batch_of(played) if played else self.start_many(task_index, is_validation[0])
            generated = columns.get("completion_ids") or [[]] * len(completions)
            rollouts = zip(completions, generated, played or [None] * len(completions))
            self._latest = batch.finish([self._last_turn(*rollout) for rollout in rollouts])
        columns["log_metric"]("faulted_ratio", self._latest.count(None) / len(self._latest))
        if columns["trainer_state"].is_world_process_zero:
            shown = columns.get("episode_opening") or prompts
            rows = list(zip(shown, completions, self._latest, is_validation))[:_SAMPLES_PER_STEP]
            keys = ("prompt", "completion", "reward", "validation")
            report.log_samples([dict(zip(keys, row)) for row in rows], step=self._step(is_validation[0]))
        return self._latest

    def unless_faulted(self, function: RewardFunction) -> RewardFunction:
        def masked(**columns: Any) -> list[float | None]:
            rewards = function(**columns)
            if inspect.iscoroutine(rewards):
                rewards = asyncio.run(rewards)
            return [None if scored is None else reward for scored, reward in zip(self._latest, rewards)]

        masked.__name__ = getattr(function, "__name__", type(function).__name__)
        return masked

    def _last_turn(self, completion: list[Message], ids: list[int], tools: Any) -> Message:
        """TRL gives a rollout's tokens as one list, so they are counted here, with those of its tools' results."""
        last = completion[-1]
        reply = move_of(last) if last["role"] == "assistant" and not last.get("tool_calls") else {}
        if not ids or self._tokenizer is None:
            return reply
        ending = "stop" if ends_by_itself(self._tokenizer, ids) else "length"
        reason = (tools and interruption_of(tools, completion)) or ending
        return {**reply, "finish_reason": reason, "usage": {"completion_tokens": len(ids)}}

    def _step(self, is_validation: bool) -> int | None:
        """The step under which TRL logs these rewards."""
        return None if self._state is None else int(self._state.global_step) + (not is_validation)
