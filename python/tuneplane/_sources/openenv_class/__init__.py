"""An OpenEnv class, played as its own server would play it, with one instance for each episode."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tuneplane._openenv.game import Rules
from tuneplane._plugins.scratch import Scratch
from tuneplane._signals import Fault
from tuneplane._sources.openenv_class import swallowed
from tuneplane._sources.openenv_class.core import CallToolAction
from tuneplane._sources.openenv_class.discovery import find_class
from tuneplane._sources.openenv_class.episode import ClassEpisode
from tuneplane._sources.openenv_class.execution import sign_of_execution
from tuneplane._sources.openenv_class.mcp_speed import prepare_mcp
from tuneplane._sources.openenv_class.tasks import VARIANT, TaskList
from tuneplane._sources.source import Episode, Facts, Json, Refused, Source


class Adapter(Source):
    working_dir: str

    def __init__(self, settings: Json, split: str | None) -> None:
        super().__init__(settings, split)
        self.working_dir = os.path.abspath(settings["path"])
        self._rules = Rules(settings)
        self._class = find_class(Path(self.working_dir), settings.get("entry"))
        self._list: TaskList | None = None
        if split and issubclass(self._class.action, CallToolAction):
            prepare_mcp()
        swallowed.watch(
            counts_logged=settings.get("logged_errors") != "ignore",
            may_run_policy_code=settings.get("executes_code", True),
        )

    def tasks(self, split: str) -> Iterator[Json]:
        with _refusing_faults():
            yield from self._task_list().tasks(split)

    def facts(self) -> Facts:
        listed = self._task_list()
        warnings = list(listed.warnings)
        sign = sign_of_execution(Path(self.working_dir), listed.environment_type, listed.tools)
        declared = self.settings.get("executes_code")
        if sign and declared is None:
            warnings.append(
                f"It seems to execute the policy's code ({sign}), so it requires the sandbox. "
                'If nothing that the policy writes is executed, set "source.executes_code: false".'
            )
        elif sign and not declared:
            warnings.append(f'It runs outside the sandbox, as "source.executes_code" is false, although {sign}.')
        return Facts(
            interactive=True,
            dialogue=True,
            tools=listed.tools,
            executes_policy_code=bool(sign) if declared is None else declared,
            scores_plain_reply=listed.takes_text or self._rules.unfinished_reward is not None,
            inputs=[VARIANT] if listed.has_variants else [],
            system=self._rules.system,
            warnings=warnings,
        )

    def open(self, task: Json) -> Episode:
        return ClassEpisode(self._class, self._rules, task)

    def _task_list(self) -> TaskList:
        if self._list is None:
            scratch = Scratch(os.path.join(tempfile.mkdtemp(), "work"), self.working_dir)
            scratch.enter()
            self._list = TaskList(self._class, self._rules, self.settings)
        return self._list


@contextlib.contextmanager
def _refusing_faults() -> Iterator[None]:
    """Only the author sees a push, so it may quote what the class said."""
    try:
        yield
    except Fault as fault:
        cause = f" The cause: {fault.__cause__}" if fault.__cause__ else ""
        raise Refused(f"The class cannot be played. {fault}{cause}") from None
