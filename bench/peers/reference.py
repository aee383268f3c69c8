"""`reference.py sync|async|tools <tasks>` serves the sums on OpenEnv's own server, and prints its URL.

With `sync` the server runs each step in a thread, as it does by default. With `async` it does not. It records nothing.
"""

from __future__ import annotations

import json
import re
import socket
import sys
from pathlib import Path
from typing import Any

import uvicorn
from calculator import Calculator
from fastmcp import FastMCP
from openenv.core.env_server import Action, Environment, Observation, State, create_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction

TASKS = [json.loads(line) for line in Path(sys.argv[2]).read_text().splitlines()]


class Reply(Action):  # type: ignore[misc]
    text: str = ""


class Prompt(Observation):  # type: ignore[misc]
    prompt: str


class Sums(Environment):  # type: ignore[misc]
    SUPPORTS_CONCURRENT_SESSIONS = True

    def reset(self, seed: int | None = None, episode_id: str | None = None, index: int = 0, **_: Any) -> Prompt:
        self._task = TASKS[index]
        return Prompt(prompt=self._task["prompt"])

    def step(self, action: Any, timeout_s: float | None = None, **_: Any) -> Observation:
        return self.score(action)

    def score(self, action: Any) -> Observation:
        last_number = int(re.findall(r"\d+", action.text[-100:])[-1])
        return Observation(done=True, reward=float(last_number == self._task["answer"]))

    @property
    def state(self) -> State:
        return State()


class AsyncSums(Sums):
    async def reset_async(self, seed: int | None = None, episode_id: str | None = None, **options: Any) -> Prompt:
        return self.reset(**options)

    async def step_async(self, action: Any, timeout_s: float | None = None, **_: Any) -> Observation:
        return self.score(action)


class CallOrReply(CallToolAction):  # type: ignore[misc]
    """The server takes one class of action."""

    tool_name: str = ""
    text: str = ""


class SumsWithTool(MCPEnvironment, AsyncSums):  # type: ignore[misc]
    def __init__(self) -> None:
        server = FastMCP("calculator")
        server.tool(Calculator().add)
        super().__init__(server)

    def _step_impl(self, action: Any, timeout_s: float | None = None, **_: Any) -> Observation:
        return self.score(action)

    async def step_async(self, action: Any, timeout_s: float | None = None, **_: Any) -> Observation:
        return await super().step_async(action) if action.tool_name else self.score(action)


environment = {"sync": Sums, "async": AsyncSums, "tools": SumsWithTool}[sys.argv[1]]
action = CallOrReply if environment is SumsWithTool else Reply
app = create_app(environment, action, Observation, max_concurrent_envs=1024)
listener = socket.create_server(("127.0.0.1", 0), backlog=256)
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
