"""Notices the failures that OpenEnv, or a class, answers with an ordinary reward.

Each is noted and raised after the step, since the class might catch anything that was raised inside it.
"""

from __future__ import annotations

import logging
import subprocess
import sys
import traceback
from typing import Any

from tuneplane._sources.openenv_class.core import Environment, LLMJudge
from tuneplane._sources.source import ScoringFailed

#: These log a tool's exception and a malformed call, both of which the observation reports too.
_REPORTING_LOGGERS = {"fastmcp", "mcp"}
_INTERPRETERS = {"smolagents", "asteval", "RestrictedPython"}
_NO_VERDICT = object()

_noted: list[tuple[str, BaseException]] = []


def watch(counts_logged: bool, may_run_policy_code: bool) -> None:
    _watch_rubrics()
    _watch_judges()
    if counts_logged:
        _watch_logs(may_run_policy_code)


def forget() -> None:
    _noted.clear()


def raise_if_any() -> None:
    if _noted:
        problem, cause = _noted[0]
        raise ScoringFailed(problem) from cause


def _watch_rubrics() -> None:
    def watched(apply: Any) -> Any:
        def apply_rubric(environment: Any, *arguments: Any, **options: Any) -> Any:
            if getattr(environment, "rubric", None) is None:
                cause = LookupError(f"{type(environment).__name__} has no rubric. Pass one to Environment.__init__.")
                _noted.append(("the class applied a rubric that it does not have", cause))
            return apply(environment, *arguments, **options)

        return apply_rubric

    Environment._apply_rubric = watched(Environment._apply_rubric)
    Environment._apply_rubric_async = watched(Environment._apply_rubric_async)


def _watch_judges() -> None:
    parse, forward = LLMJudge._parse_score, LLMJudge.forward

    def parse_score(judge: Any, response: str) -> Any:
        default, judge.default_score = judge.default_score, _NO_VERDICT
        try:
            score = parse(judge, response)
        finally:
            judge.default_score = default
        if score is not _NO_VERDICT:
            return score
        _noted.append(("its judge gave no score that can be read", ValueError(f"The judge said: {response[:1000]}")))
        return default

    async def judge_step(judge: Any, action: Any, observation: Any) -> Any:
        try:
            return await forward(judge, action, observation)
        except Exception as error:
            _noted.append(("its judge did not answer", error))
            raise

    LLMJudge._parse_score, LLMJudge.forward = parse_score, judge_step


def _watch_logs(may_run_policy_code: bool) -> None:
    """A handler would miss the loggers that do not propagate."""
    make_record = logging.getLogRecordFactory()

    def record(*arguments: Any, **options: Any) -> logging.LogRecord:
        made = make_record(*arguments, **options)
        # A record that is rebuilt from a dictionary has no level yet.
        if (made.levelno or 0) >= logging.ERROR and made.name.partition(".")[0] not in _REPORTING_LOGGERS:
            error = (made.exc_info or sys.exc_info())[1]
            if error and not (may_run_policy_code and _is_from_policy_code(error)):
                _noted.append(("the class logged an exception and went on", error))
        return made

    logging.setLogRecordFactory(record)


def _is_from_policy_code(error: BaseException) -> bool:
    """A program of the policy's that fails is a bad move. It has no file, or runs in an interpreter or a process."""
    if isinstance(error, subprocess.SubprocessError):
        return True
    if isinstance(error, SyntaxError) and (error.filename or "<").startswith("<"):
        return True
    for frame, _line in traceback.walk_tb(error.__traceback__):
        code, package = frame.f_code, str(frame.f_globals.get("__name__")).partition(".")[0]
        # Python's own frozen modules, and the methods that it writes for a dataclass, have no file either.
        is_pythons_own = code.co_filename.startswith("<frozen") or code.co_name.startswith("__")
        if (code.co_filename.startswith("<") and not is_pythons_own) or package in _INTERPRETERS:
            return True
    return False
