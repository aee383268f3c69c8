"""Batches for trainers that play each rollout in a thread of its own, and so have no batch to hand over."""

from __future__ import annotations

import functools
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from tuneplane._batch import Line, exchange
from tuneplane._connection import RequestRefused
from tuneplane.episodes import Environment, Episode

# Threads are made on demand. With too few, batches that each wait for one slow call would hold up the later ones.
_MOST_BATCHES_AT_ONCE = 1024


class GatheredEpisode(Episode):
    def _send(self, action: dict[str, Any]) -> dict[str, Any]:
        return _gatherer(self._url, os.getpid()).ask({"session_id": self._session_id, "action": action}, self._work_s)

    def _end(self) -> None:
        """The server has closed the session with its episode."""
        self.done = True


class GatheringEnvironment(Environment):
    """Its episodes' requests share a batch with those that other threads make at the same moment."""

    _episode_class = GatheredEpisode

    def _reset(self, options: dict[str, Any], work_s: float) -> dict[str, Any]:
        return _gatherer(self.url, os.getpid()).ask({"reset": options}, work_s)


class _Gatherer:
    def __init__(self, url: str) -> None:
        self._url = url
        self._lock = threading.Lock()
        self._waiting: list[tuple[Line, float, Future[Line]]] = []
        self._senders = ThreadPoolExecutor(_MOST_BATCHES_AT_ONCE)

    def ask(self, line: Line, work_s: float) -> Line:
        """Returns when its own answer has come, however long the rest of its batch takes."""
        answer: Future[Line] = Future()
        with self._lock:
            if not self._waiting:
                self._senders.submit(self._send_waiting)
            self._waiting.append((line, work_s, answer))
        reply = answer.result()
        if "code" in reply:
            raise RequestRefused(reply["code"], reply["detail"])
        return reply

    def _send_waiting(self) -> None:
        with self._lock:
            taken, self._waiting = self._waiting, []
        lines, waits, answers = zip(*taken)
        try:
            for reply in exchange(self._url, lines, work_s=max(waits)):
                answers[reply["at"]].set_result(reply)
        except Exception as error:
            for answer in answers:
                if not answer.done():
                    answer.set_exception(error)


@functools.cache
def _gatherer(url: str, _pid: int) -> _Gatherer:
    """A forked process needs its own, since threads do not survive a fork."""
    return _Gatherer(url)
