"""An ordinary OpenEnv class, which we host unchanged. Run as a program, it is on its own server and prints the URL."""

from __future__ import annotations

import re
import socket
from typing import Any

import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app


class Move(Action):  # type: ignore[misc]
    """Add two numbers, or hand in a reply."""

    a: int = 0
    b: int = 0
    text: str = ""


class Said(Observation):  # type: ignore[misc]
    text: str = ""


class Sums(Environment):  # type: ignore[misc]
    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed: int = 0, **_: Any) -> Said:
        a, b = 17 + seed, 1003 + 7 * seed
        self._answer = a + b
        return Said(text=f"A shop sells {a} apples on Monday and {b} on Tuesday. How many does it sell in all?")

    def step(self, action: Move, **_: Any) -> Said:
        if not action.text:
            return Said(text=str(action.a + action.b), reward=0.0)
        last_number = int(re.findall(r"\d+", action.text[-100:])[-1])
        return Said(done=True, reward=float(last_number == self._answer))

    @property
    def state(self) -> State:
        return State()


app = create_app(Sums, Move, Said, max_concurrent_envs=1024)

if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
