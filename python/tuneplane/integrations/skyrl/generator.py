"""SkyRL's generator, changed so that a faulted rollout teaches nothing."""

from __future__ import annotations

import asyncio
import contextvars
import dataclasses
import math
import statistics
from collections import defaultdict
from typing import Any

from skyrl.train.generators.skyrl_gym_generator import SkyRLGymGenerator

from tuneplane import Fault, report
from tuneplane._chat.tools import schemas
from tuneplane._gathering import GatheringEnvironment
from tuneplane.episodes import Message
from tuneplane.integrations.skyrl.turns import turn_reader

_SAMPLES_PER_STEP = 4
#: How the latest turn of this task's rollout was generated.
_generation: contextvars.ContextVar[dict[str, Any]] = contextvars.ContextVar("generation")


class _NotingEngine:
    """SkyRL gives an environment only a turn's text, so the rest is noted as it comes from the engine."""

    def __init__(self, engine: Any) -> None:
        self._engine = engine

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    async def generate(self, request: Any, **options: Any) -> Any:
        output = await self._engine.generate(request, **options)
        prompt, reply = request["prompt_token_ids"][0], output["response_ids"][0]
        usage = {"prompt_tokens": len(prompt), "completion_tokens": len(reply)}
        _generation.get({}).update(finish_reason=output["stop_reasons"][0], usage=usage)
        return output


class Generator(SkyRLGymGenerator):  # type: ignore[misc]
    def __init__(self, config: Any, tokenizer: Any, inference_engine_client: Any, model_name: str | None) -> None:
        self._environment = GatheringEnvironment()
        tools, options = self._environment.tools, config.generator.chat_template_kwargs
        self._read_turn = turn_reader(tokenizer, tools, options)
        self._divides_by_spread = config.trainer.algorithm.grpo_norm_by_std
        with_tools = {**options, "tools": schemas(tools)} if tools else options
        settings = dataclasses.replace(config.generator, chat_template_kwargs=with_tools)
        engine = _NotingEngine(inference_engine_client)
        super().__init__(settings, config.environment.skyrl_gym, engine, tokenizer, model_name)

    async def generate(self, input_batch: Any, disable_tqdm: bool = True) -> Any:
        batch = input_batch["batch_metadata"]
        labels = {"train_step": batch.global_step, "validation": batch.training_phase == "eval"}
        indexes = [one["task_index"] for one in input_batch["env_extras"]]
        with await asyncio.to_thread(self._environment.start_many, indexes, **labels) as started:
            if any(one.tools != self._environment.tools for one in started.episodes if not one.done):
                raise RuntimeError("The tools differ by task, and SkyRL shows every task the same ones. Use trl/grpo.")
            extras = [{**one, "episode": episode} for one, episode in zip(input_batch["env_extras"], started.episodes)]
            output = await super().generate({**input_batch, "env_extras": extras}, disable_tqdm)
        scores = [metrics.get("mean_reward") for metrics in output["env_metrics"]]
        self._leave_out_faults(output, scores, [one.instance_id for one in input_batch["trajectory_ids"]])
        for prompt, ids, score in list(zip(input_batch["prompts"], output["response_ids"], scores))[:_SAMPLES_PER_STEP]:
            sample = {"prompt": prompt, "completion": self.tokenizer.decode(ids), "reward": score}
            report.log_samples({**sample, "validation": labels["validation"]}, step=batch.global_step)
        return output

    async def agent_loop(self, prompt: list[Message], env_class: str, extras: Any, *args: Any, **kwargs: Any) -> Any:
        episode = extras["episode"]
        _generation.set({})
        lent = {"episode": episode, "read_turn": self._read_turn, "generation": _generation.get()}
        output = await super().agent_loop(prompt, env_class, lent, *args, **kwargs)
        # SkyRL would give 0, unasked, to an episode that ran out of tokens.
        reward = await self._run_in_executor_if_available(lambda: episode.finish(finish_reason="length"))
        output.reward = math.nan if reward is None else reward
        # Each is averaged over the rollouts that have it.
        output.env_metrics = {"mean_faults": 1} if reward is None else {"mean_faults": 0, "mean_reward": reward}
        return output

    def _leave_out_faults(self, output: Any, scores: list[float | None], groups: list[str]) -> None:
        """SkyRL needs full groups. A faulted rollout stays, with no loss and with the mean of the others' rewards.

        That leaves the mean as it is, but would narrow the spread. Where that matters, the whole group is left out.
        """
        rewards = output["rewards"]
        scored: dict[str, list[float]] = defaultdict(list)
        for group, score, reward in zip(groups, scores, rewards):
            scored[group] += [] if score is None else [reward]
        everyone = [reward for of_group in scored.values() for reward in of_group]
        if not everyone:
            raise Fault('The whole batch has faulted. "tp job samples --status faulted" shows why.')
        spoilt = {group for group, score in zip(groups, scores) if score is None and self._divides_by_spread}
        for row, (group, score) in enumerate(zip(groups, scores)):
            if score is None or group in spoilt:
                rewards[row] = statistics.mean(scored[group] or everyone)
                output["loss_masks"][row] = [0] * len(output["loss_masks"][row])
