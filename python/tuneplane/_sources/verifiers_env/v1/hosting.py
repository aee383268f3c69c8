"""Reads from a v1 environment's configuration and tasks whether it can be hosted, and how."""

from __future__ import annotations

from typing import Any

import verifiers.v1 as vf
from verifiers.v1.session import hook_boundary
from verifiers.v1.utils.decorators import discover_decorated

from tuneplane._sources.source import Refused

_NO_CONTAINERS = "Only its subprocess runtime is hosted, with no container and no cloud sandbox."


def check(env: Any) -> None:
    (seat,) = env._agent_specs.values()
    harness = harness_of(env)
    if seat.model or seat.client:
        raise Refused("The environment's agent names a model of its own, so the policy would not be playing.")
    if env.config.taskset.task.judges:
        raise outside_judge()
    if seat.runtime.type != "subprocess":
        raise Refused(f"The environment's agent asks for the {seat.runtime.type} runtime. {_NO_CONTAINERS}")
    if harness.NEEDS_CONTAINER:
        raise Refused(f'The harness "{harness.config.id}" needs a container. {_NO_CONTAINERS}')
    for toolset in toolsets_of(env):
        name, config = type(toolset).__name__, toolset.config
        if config.url:
            raise Refused(f"The tools of {name} are those of an outside service, which cannot be hosted.")
        if config.runtime.type != "subprocess":
            raise Refused(f"{name} asks for the {config.runtime.type} runtime. {_NO_CONTAINERS}")


def check_task(env: Any, task: Any, rebuilt: Any) -> None:
    data = task.data
    if task.NEEDS_CONTAINER or data.image or data.agent_user or data.network_block or "*" not in data.network_allow:
        raise Refused(f"The task {data.name or data.idx} needs a container. {_NO_CONTAINERS}")
    if type(task) is not type(rebuilt) or data.model_dump() != rebuilt.data.model_dump() or _has_excluded(data):
        raise Refused(
            f"{type(task).__name__} cannot be built again from its data, as a run has to. Give the task set one "
            "class of task, and keep all that a task needs in fields that survive JSON."
        )
    hooks = [hook_boundary(hook, allow_trace=False) for hook in discover_decorated(task, "intercept")]
    if vf.Response in hooks and (is_dialogue(env) or toolsets_of(env) or harness_of(env).EXECUTES_CODE):
        raise Refused(
            "The task rewrites the policy's replies, and may then go on. An episode here is one conversation that "
            "only grows, so the policy would not see what the environment means it to."
        )


def several_traces() -> Refused:
    return Refused("The environment plays several rollouts in one episode, and an episode here is one conversation.")


def outside_judge() -> Refused:
    return Refused("The environment asks an outside model to judge, which cannot be hosted.")


def is_dialogue(env: Any) -> bool:
    return type(env).run is not vf.SingleAgentEnv.run or harness_of(env).config.id not in ("null", "bash")


def harness_of(env: Any) -> Any:
    (harness,) = env._harnesses.values()
    return harness


def toolsets_of(env: Any) -> list[Any]:
    config = env.config.taskset
    return [*env.taskset.toolsets(config), *type(env.taskset).task_type().toolsets(config.task)]


def interceptors_of(task_class: type) -> list[str]:
    return [name for name in dir(task_class) if getattr(getattr(task_class, name, None), "intercept", False)]


def _has_excluded(data: Any) -> bool:
    return any(field.exclude for field in type(data).model_fields.values())
