"""Batches for trainers that play their rollouts from many threads, and so have no batch to hand over."""

from __future__ import annotations

import functools
import os
import queue
import threading
from concurrent.futures import Future
from typing import Any

from tuneplane._batch import Line, exchange
from tuneplane._connection import RequestRefused
from tuneplane.episodes import Environment, Episode

# The server starts this many lines at once. A later line could be held up by earlier ones that wait for its worker.
_MOST_LINES = 64

#: A line, how long the server may work on it, and where its answer goes.
_Asked = tuple[Line, float, "Future[Line]"]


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
        self._filling: list[_Asked] | None = None
        self._batches: queue.SimpleQueue[list[_Asked]] = queue.SimpleQueue()
        self._idle_senders = 0

    def ask(self, line: Line, work_s: float) -> Line:
        """Returns when its own answer has come, however long the rest of its batch takes."""
        answer: Future[Line] = Future()
        with self._lock:
            if self._filling is None or len(self._filling) == _MOST_LINES:
                if self._idle_senders:
                    self._idle_senders -= 1
                else:
                    # An executor's threads would keep the process from ending while a call hangs.
                    threading.Thread(target=self._keep_sending, daemon=True).start()
                self._filling = []
                self._batches.put(self._filling)
            self._filling.append((line, work_s, answer))
        reply = answer.result()
        if "code" in reply:
            raise RequestRefused(reply["code"], reply["detail"])
        return reply

    def _keep_sending(self) -> None:
        while True:
            batch = self._batches.get()
            with self._lock:
                if self._filling is batch:
                    self._filling = None
            self._send(batch)
            with self._lock:
                self._idle_senders += 1

    def _send(self, batch: list[_Asked]) -> None:
        lines, waits, answers = zip(*batch)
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
