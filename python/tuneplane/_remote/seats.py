"""Shares a service's sessions among more episodes than it has room for. A stock server has room for one.

While all fit, each episode keeps its session. Once the service is full, an episode holds one only for a turn. It gets
back to where it was by repeating its reset and its steps, and faults unless each gives what it gave before.
"""

from __future__ import annotations

import contextlib
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from tuneplane._openenv.controls import Mistake
from tuneplane._openenv.view import Json
from tuneplane._remote.session import Full, Session
from tuneplane._signals import Fault

#: How long the service may stay full of other clients' sessions.
ROOM_WAIT_S = 120.0
PING_CHECK_S = 1.0
#: One episode that comes out differently may be chance. So many in a row show that none can be repeated.
_MOST_MISMATCHES = 16
# The global generator belongs to the trainer, which has seeded it.
_JITTER = random.SystemRandom()


class NoRoom(Exception):
    pass


@dataclass(eq=False)
class Trail:
    """What one episode has sent and received. Only the thread that plays its turn touches it."""

    reset: Json
    #: Whether it is one of a batch, and so cannot wait for the others to end.
    is_in_batch: bool = False
    opening: Json | None = None
    steps: list[tuple[Json, Json]] = field(default_factory=list)
    session: Session | None = None


class Seats:
    def __init__(self, connect: Callable[[], Session], gist: Callable[[Json], object], say: Callable[[str], None]):
        """``gist`` gives the part of a result that must come out the same when it is repeated."""
        self.is_repeatable = True
        self._connect, self._gist, self._say = connect, gist, say
        self._changed = threading.Condition()
        self._idle: dict[Trail, Session] = {}
        self._open: set[Trail] = set()
        self._taken = self._mismatches = 0
        #: Set while the sessions are shared.
        self._capacity: int | None = None
        self._full_since: float | None = None
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def open(self, trail: Trail) -> Json:
        with self._changed:
            if not self._open:
                self._capacity = self._full_since = None
            self._open.add(trail)
        trail.opening = self._sit(trail)[1]
        return trail.opening

    def step(self, trail: Trail, action: Json) -> Json:
        if trail.session is None:
            with self._changed:
                trail.session = self._idle.pop(trail, None)
        result = (trail.session or self._replay(trail)).step(action)
        trail.steps.append((action, result))
        return result

    def rest(self, trail: Trail) -> None:
        """Ends the episode's turn."""
        with self._changed:
            if trail.session and self._capacity is None:
                self._idle[trail], trail.session = trail.session, None
        self._stand(trail)

    def close(self, trail: Trail) -> None:
        with self._changed:
            trail.session = trail.session or self._idle.pop(trail, None)
            self._open.discard(trail)
        self._stand(trail)

    def _replay(self, trail: Trail) -> Session:
        session, opening = self._sit(trail)
        with contextlib.suppress(Mistake):
            if self._gist(opening) == self._gist(trail.opening or {}) and all(
                self._gist(session.step(action)) == self._gist(result) for action, result in trail.steps
            ):
                self._mismatches = 0
                return session
        self._mismatches += 1
        if self._mismatches >= _MOST_MISMATCHES:
            self.is_repeatable = False
        raise Fault("The episode had to give up its session, and the service did not repeat it from the same seed.")

    def _sit(self, trail: Trail) -> tuple[Session, Json]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._capacity is None or self._taken < self._capacity)
                self._taken += 1
            try:
                trail.session = session = self._connect()
            except BaseException:
                self._free(None)
                raise
            try:
                opening = session.reset(trail.reset)
            except Full as full:
                self._stand(trail)
                self._make_room(full.capacity, trail)
            else:
                self._full_since = None
                return session, opening

    def _make_room(self, capacity: int, trail: Trail) -> None:
        advice = "Raise max_concurrent_envs in the service"
        with self._changed:
            leaving = []
            if self.is_repeatable:
                self._capacity, leaving = capacity, list(self._idle.values())
                self._idle.clear()
                self._say(
                    f"The service is full, with max_concurrent_envs={capacity}. Episodes now take turns, and repeat "
                    f"their earlier steps each time. {advice} to make this faster."
                )
            elif trail.is_in_batch and len(self._open) > capacity:
                raise NoRoom(
                    f"The service has room for {capacity} episodes at once, and the batch needs more. They cannot take "
                    f"turns, since it does not repeat an episode from its seed. {advice}, or make the batch smaller."
                )
            self._full_since = since = self._full_since or time.monotonic()
        for session in leaving:
            self._free(session)
        if time.monotonic() - since > ROOM_WAIT_S:
            raise NoRoom(f"The service has been full for {ROOM_WAIT_S:g} s. {advice}, or stop its other clients.")
        if not leaving:
            time.sleep(_JITTER.uniform(0.02, 0.2))

    def _stand(self, trail: Trail) -> None:
        session, trail.session = trail.session, None
        if session:
            self._free(session)

    def _free(self, session: Session | None) -> None:
        if session:
            session.close()
        with self._changed:
            self._taken -= 1
            self._changed.notify_all()

    def _keep_alive(self) -> None:
        while True:
            time.sleep(PING_CHECK_S)
            with self._changed:
                for session in self._idle.values():
                    session.answer_pings()
