"""Answers our client's requests from a stock OpenEnv service, inside the trainer's own process."""

from __future__ import annotations

import copy
import functools
import sys
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tuneplane._connection import RequestRefused
from tuneplane._openenv.controls import Controls, controls_of
from tuneplane._openenv.game import Game, Rules
from tuneplane._openenv.view import Json
from tuneplane._remote.episode import RemoteEpisode
from tuneplane._remote.fault_rate import FaultRate
from tuneplane._remote.seats import NoRoom, Seats, Trail
from tuneplane._remote.session import Session
from tuneplane._remote.survey import doubt_about, schemas_of, tasks_of
from tuneplane._signals import Fault

_NAME = "remote"
_THREADS = 32
_FAULTS_LOGGED = 5


class Translator:
    def __init__(self, url: str, settings: Json) -> None:
        self._settings = settings
        self._rules = Rules(settings)
        self._said: set[str] = set()
        self._episodes: dict[str, tuple[RemoteEpisode, Trail]] = {}
        self._prompts: dict[int, list[Json]] = {}
        self._faults = 0
        self._fault_rate = FaultRate(settings.get("faults"), self._say)
        connect = functools.partial(Session, url, settings.get("step_timeout_s", 60))
        self._seats = Seats(connect, self._gist, self._say)
        schemas = schemas_of(url)
        self._tasks = tasks_of(url, settings)
        try:
            self._controls = self._try_out(schemas)
        except (Fault, NoRoom) as failure:
            raise RuntimeError(f"The remote environment cannot be played. {_explain(failure)}") from None

    def answer(self, route: str, body: Json | None) -> Any:
        body, count = body or {}, self._tasks.count
        if route == "state":
            # As a dialogue, trainers show each rollout its own reset, which matters where the seed is ignored.
            return {"split": self._settings["split"], "num_tasks": count, "dialogue": True}
        if route == "list_environments":
            return [_NAME]
        if route == f"{_NAME}/task":
            return {"task": self._task(body["index"])}
        if route == f"{_NAME}/task_range":
            return {"tasks": _in_parallel(self._task, range(body["start"], min(body["stop"], count)))}
        if route == "step" and "session_id" not in body:
            return {"observation": {"tools": self._controls.tools}}
        line = {"reset": body} if route == "reset" else {**body, "close": route == "close"}
        [reply] = self.answer_lines("batch", [line])
        if "code" in reply:
            raise RequestRefused(reply["code"], reply["detail"])
        return reply

    def answer_lines(self, route: str, lines: Iterable[Json]) -> Iterator[Json]:
        lines = list(lines)
        if any("reset" in line for line in lines):
            self._fault_rate.judge()
        replies = _in_parallel(lambda line: self._answer_line(line, "together" in route), lines)
        return ({**reply, "at": at} for at, reply in enumerate(replies))

    def _answer_line(self, line: Json, is_in_batch: bool) -> Json:
        try:
            if "reset" in line:
                return self._reset(line["reset"]["index"], is_in_batch)
            if line.get("close"):
                self._close(line["session_id"])
                return {"closed": True}
            return self._step(line["session_id"], line["action"], bool(line.get("finish")))
        except RequestRefused as refusal:
            return {"code": refusal.code, "detail": refusal.message}
        except Exception as error:
            if isinstance(error, NoRoom) and "reset" in line:
                return {"code": "CAPACITY_REACHED", "detail": str(error)}
            self._close(line.get("session_id", ""))
            return {"code": "EPISODE_FAULTED", "detail": self._note_fault(error)}

    def _reset(self, index: int, is_in_batch: bool) -> Json:
        trail = Trail(self._reset_of(index), is_in_batch)
        try:
            step = functools.partial(self._seats.step, trail)
            game = Game(self._rules, self._controls, self._seats.open(trail), step)
        except BaseException:
            self._seats.close(trail)
            raise
        self._seats.rest(trail)
        session_id = uuid.uuid4().hex
        self._episodes[session_id] = RemoteEpisode(game, self._settings.get("max_steps")), trail
        observation = {"task_id": self._tasks.id_of(index), "messages": game.messages}
        return {"session_id": session_id, "observation": observation}

    def _step(self, session_id: str, action: Json, then_finish: bool) -> Json:
        if session_id not in self._episodes:
            raise Fault("An episode on a stock OpenEnv service can be played only by the process that started it.")
        episode, trail = self._episodes[session_id]
        reply = episode.take(action, then_finish)
        if reply["done"]:
            self._fault_rate.observe(None)
            self._close(session_id)
        else:
            self._seats.rest(trail)
        return reply

    def _close(self, session_id: str) -> None:
        if entry := self._episodes.pop(session_id, None):
            self._seats.close(entry[1])

    def _task(self, index: int) -> Json:
        """A failed reset gives an empty prompt. No rollout is scored on it, since each is shown its own reset."""
        reset = self._reset_of(index)
        try:
            if index not in self._prompts:
                self._prompts[index] = self._rules.prompt_of(self._peek(reset))
            messages = copy.deepcopy(self._prompts[index])
        except Fault:
            messages = [{"role": "user", "content": ""}]
        task_id = self._tasks.id_of(index)
        return {"index": index, "task_id": task_id, "prompt": messages[-1]["content"], "messages": messages}

    def _reset_of(self, index: Any) -> Json:
        """An index outside the split could reach the seeds of the other."""
        if not isinstance(index, int) or not 0 <= index < self._tasks.count:
            raise RequestRefused("VALIDATION_ERROR", f"The index must be from 0 to {self._tasks.count - 1}.")
        return self._tasks.reset_of(index)

    def _peek(self, reset: Json) -> Json:
        trail = Trail(reset)
        try:
            return self._seats.open(trail)
        finally:
            self._seats.close(trail)

    def _prompt_at(self, reset: Json) -> list[Json] | None:
        """None if the service refuses that reset."""
        try:
            return self._rules.prompt_of(self._peek(reset))
        except Fault:
            return None

    def _try_out(self, schemas: Json) -> Controls:
        trail = Trail(self._reset_of(0))
        try:
            opening = self._seats.open(trail)
            prompt = self._rules.prompt_of(opening)
            controls = controls_of(schemas["action"], functools.partial(self._seats.step, trail))
        finally:
            self._seats.close(trail)
        view, observation = self._rules.view, opening["observation"]
        unknown = view.unknown_fields([*observation, *schemas.get("observation", {}).get("properties", {})])
        if unknown:
            raise Fault(f'Its observations have no field "{unknown[0]}". Correct "fields" in the manifest.')
        self._say(view.describe(observation))
        self._seats.is_repeatable = self._rules.prompt_of(self._peek(trail.reset)) == prompt
        if doubt := doubt_about(self._tasks, self._prompt_at, self._seats.is_repeatable):
            self._say(doubt)
        return controls

    def _gist(self, result: Json) -> object:
        observation = result["observation"]
        return self._rules.view.text(observation), observation.get("result"), result.get("reward"), result.get("done")

    def _note_fault(self, error: Exception) -> str:
        fault = _explain(error)
        self._faults += 1
        self._fault_rate.observe(fault)
        if self._faults <= _FAULTS_LOGGED:
            self._say(f"An episode faulted, and has no reward. {fault}")
        return fault

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            print(f"remote: {text}", file=sys.stderr, flush=True)


def _explain(error: Exception) -> str:
    ours = str(error) if isinstance(error, (Fault, NoRoom)) else f"The service's reply cannot be read: {error!r}"
    return f"{ours} Cause: {str(error.__cause__)[:500]}" if error.__cause__ else ours


def _in_parallel(work: Any, items: Any) -> list[Any]:
    if len(items) == 1:
        return [work(items[0])]
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(work, items))
