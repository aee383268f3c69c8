"""No server counts a remote service's episodes, so the client applies the deployment's rule on faults itself."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

_DEFAULT_POLICY = {"action": "stop", "rate": 0.25, "window": 40, "grace_s": 60}


class FaultRate:
    def __init__(self, policy: dict[str, Any] | None, say: Callable[[str], None]) -> None:
        self._policy: dict[str, Any] = policy or _DEFAULT_POLICY
        self._say = say
        self._lock = threading.Lock()
        self._ended = self._faulted = 0
        self._last_fault = ""
        self._high_since: float | None = None

    def observe(self, fault: str | None) -> None:
        with self._lock:
            self._ended += 1
            if fault is not None:
                self._faulted += 1
                self._last_fault = fault

    def judge(self) -> None:
        """Call it before resets, so that it weighs whole steps. A single bad step never stops a run."""
        with self._lock:
            ended, faulted = self._ended, self._faulted
            if ended < self._policy["window"] or self._policy["action"] == "off":
                return
            self._ended = self._faulted = 0
            if faulted < self._policy["rate"] * ended:
                self._high_since = None
                return
            since, self._high_since = self._high_since, self._high_since or time.monotonic()
        problem = f"{faulted} of the last {ended} remote episodes faulted. The last one: {self._last_fault}"
        if since and self._policy["action"] == "stop" and time.monotonic() - since >= self._policy["grace_s"]:
            raise RuntimeError(problem)
        self._say(problem)
