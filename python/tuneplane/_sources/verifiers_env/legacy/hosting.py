"""Reads from a legacy environment's classes whether it can be hosted, and how."""

from __future__ import annotations

import contextlib
import inspect
import traceback
from collections.abc import Iterator
from typing import Any, Callable

import verifiers.legacy as vf

from tuneplane._sources.source import Json, Refused

_IN_THE_CLOUD = "runs its tools in Prime's cloud sandboxes"
# By name, since importing some of these classes needs packages that the environment does not have.
_UNHOSTABLE = {
    "JudgeRubric": "asks an outside model to judge",
    "SandboxEnv": _IN_THE_CLOUD,
    "SandboxMixin": _IN_THE_CLOUD,
    "OpenEnvEnv": 'runs its server in Prime\'s cloud sandboxes, and "tp env import openenv" takes the server itself',
    "MCPEnv": "turns a failure of its tool servers into a result, which would then be scored",
    "BrowserEnv": "drives a browser at an outside service",
}
_STEPS_OF_A_REPLY = ("rollout", "setup_state", "get_prompt_messages", "get_model_response")


def check(env: Any) -> None:
    if not isinstance(env, vf.Environment):
        raise Refused(f"load_environment gave a {type(env).__name__}, which is not an environment of verifiers 0.3.1.")
    for member in members_of(env):
        rubrics = _rubrics_in(member.rubric)
        for part in (member, *rubrics):
            _refuse_if_unhostable(part)
        if member.message_type != "chat":
            raise Refused("The environment continues raw text, and episodes here are chats.")
        for rubric in rubrics:
            _refuse_group_rewards(rubric)
        is_scored = any(any(rubric.weights) or _overrides(rubric, "score_rollout") for rubric in rubrics)
        if not is_scored or not member.score_rollouts:
            raise Refused("The environment has no reward function that counts, so every episode would score 0.")


def check_arguments(loader: Callable[..., Any], arguments: Json, split: str) -> None:
    signature = inspect.signature(loader)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        taken = ", ".join(signature.parameters) or "no arguments"
        raise Refused(f'load_environment refuses "source.{split}": {error}. It takes {taken}.') from None


@contextlib.contextmanager
def explaining_failure() -> Iterator[None]:
    """A class that calls a service fails in its constructor for want of a key, before `check` can see it."""
    try:
        yield
    except vf.MissingKeyError as error:
        raise Refused(f"The environment needs the key of an outside service, and is given none: {error}") from error
    except Exception as error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            _refuse_if_unhostable(frame.f_locals.get("self"))
        raise


def members_of(env: Any) -> list[Any]:
    return [member for one in env.envs for member in members_of(one)] if isinstance(env, vf.EnvGroup) else [env]


def is_single_reply(env: Any) -> bool:
    is_plain = not any(_overrides(env, step) for step in _STEPS_OF_A_REPLY)
    return isinstance(env, vf.SingleTurnEnv) and env.max_turns == 1 and not env.tool_defs and is_plain


def is_dialogue(env: Any) -> bool:
    ends_on_text = isinstance(env, vf.ToolEnv) and not _overrides(env, "no_tools_called")
    return getattr(env, "max_turns", None) != 1 and not ends_on_text


def executing_part(env: Any) -> str | None:
    if "ReasoningGymEnv" not in _library_classes_of(env):
        return None
    from tuneplane._sources.reasoning_gym_data.replies import EXECUTING

    parts = [env.gym] if isinstance(env.gym, str) else env.gym
    names = EXECUTING.intersection(part if isinstance(part, str) else part["name"] for part in parts)
    return f"reasoning-gym's scorer for {min(names)}" if names else None


def _rubrics_in(rubric: Any) -> list[Any]:
    return [rubric, *(nested for one in getattr(rubric, "rubrics", []) for nested in _rubrics_in(one))]


def _refuse_if_unhostable(part: object) -> None:
    for name in _library_classes_of(part):
        if name in _UNHOSTABLE:
            raise Refused(f"The environment cannot be hosted: its {type(part).__name__} {_UNHOSTABLE[name]}.")


def _refuse_group_rewards(rubric: Any) -> None:
    names = [function.__name__ for function in rubric._get_group_reward_funcs()]
    if _overrides(rubric, "score_group") and not _overrides(rubric, "score_rollout"):
        names.append(f"{type(rubric).__name__}.score_group")
    if names:
        raise Refused(
            f"The environment has group rewards ({', '.join(names)}), which compare the rollouts of a task. Each "
            "episode is scored alone here. Remove them, or rewrite them for one rollout."
        )


def _library_classes_of(part: object) -> list[str]:
    return [kind.__name__ for kind in type(part).__mro__ if kind.__module__.startswith("verifiers.")]


def _overrides(part: Any, method: str) -> bool:
    """Whether the method is the author's own, and not one of verifiers'."""
    return not str(getattr(getattr(part, method, None), "__module__", "")).startswith("verifiers.")
