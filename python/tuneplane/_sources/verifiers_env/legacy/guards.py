"""Changes the places where verifiers 0.3.1 hides a failure. Changing the classes reaches nested rubrics too."""

from __future__ import annotations

import functools
import time
from concurrent.futures import Executor, Future
from typing import Any, Callable

import verifiers.legacy as vf
from verifiers.legacy.rubrics import math_rubric
from verifiers.legacy.utils.async_utils import maybe_call_with_named_args

from tuneplane._plugins.faults import is_fault
from tuneplane._sources.verifiers_env import failures, strict_math


def install() -> None:
    vf.Rubric._call_individual_reward_func = _call_reward_function
    vf.ToolEnv._should_stop_for_error = _noting_outages(vf.ToolEnv._should_stop_for_error)
    strict_math.guard(math_rubric)
    math_rubric.ProcessPoolExecutor = _InThisProcess
    math_rubric.MathRubric.correct_answer = _noting_lateness(math_rubric.MathRubric.correct_answer)


async def _call_reward_function(rubric: Any, func: Callable[..., Any], state: Any) -> float:
    """verifiers logs an exception here, and gives 0."""
    try:
        return float(await maybe_call_with_named_args(func, **rubric.score_objects(state)))
    except Exception as error:
        raise failures.note_scoring("a reward function failed", error) from error


def _noting_outages(should_stop: Callable[..., bool]) -> Callable[..., bool]:
    """verifiers shows the policy any exception of a tool's, even one that says that a service is down."""

    def call(env: Any, error: Exception) -> bool:
        if is_fault(error) or isinstance(error, vf.InfraError):
            failures.note(error)
        return should_stop(env, error)

    return call


def _noting_lateness(correct_answer: Callable[..., Any]) -> Callable[..., Any]:
    """MathRubric gives 0 if its steps together take too long, although none of them timed out."""

    @functools.wraps(correct_answer)
    async def call(rubric: Any, *args: Any, **options: Any) -> Any:
        started_at = time.perf_counter()
        reward = await correct_answer(rubric, *args, **options)
        if not reward and time.perf_counter() - started_at > rubric.timeout_seconds:
            raise failures.note_scoring("math-verify timed out")
        return reward

    return call


class _InThisProcess(Executor):
    """A failure in MathRubric's own process could not be noted. A worker is a process that can be killed already."""

    def __init__(self, max_workers: int) -> None:
        self._max_workers = max_workers

    def submit(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **options))
        except Exception as error:
            future.set_exception(failures.note_scoring("math-verify failed", error))
        return future
