"""The host of a source's workers. It speaks as a plugin's host does."""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path

from tuneplane._plain import plain
from tuneplane._plugins.host import serve
from tuneplane._plugins.worker import Message, Worker
from tuneplane._sources.source import Episode, Json, ScoringFailed, Source, import_adapter


class SourceWorker(Worker):
    _source: Source
    _episode: Episode

    def __init__(self, order: Json) -> None:
        super().__init__("source", lambda: import_adapter(order["adapter"]))
        self._order = order
        self._is_open = False
        self._last_tools: list[Json] | None = None

    def preload(self) -> None:
        # A worker meets the same error, and reports it.
        with contextlib.suppress(Exception):
            self._import_plugin()

    def start(self, connection: int) -> None:
        if self._order["sandboxed"]:
            from tuneplane._sources.sandboxed import enter_sandbox

            enter_sandbox(connection)

    def _on_load(self, request: Message) -> Message:
        reply = super()._on_load(request)
        if self._source.working_dir:
            self.scratch.link_to(self._source.working_dir)
        return reply

    def _describe(self) -> Message:
        self._source = self._import_plugin()(self._order["settings"], self._order["split"])
        self._plugin = self._source.score
        return {"tools": [], "dialogue": False}

    def _fault_of(self, error: BaseException) -> Message:
        problem = str(error) if isinstance(error, ScoringFailed) else None
        return {**super()._fault_of(error), "scoring_problem": problem}

    def _on_open(self, request: Message) -> Message:
        self.scratch.enter()
        self._episode = self._source.open(request["task"])
        self._is_open = True
        self._last_tools = self._order["tools"]
        return {"result": {"messages": plain(self._episode.messages), "tools": self._new_tools()}}

    def _on_turn(self, request: Message) -> Message:
        outcome = plain(vars(self._episode.turn(request["turn"])))
        return {"result": {**outcome, "tools": self._new_tools()}}

    def _on_state(self, _request: Message) -> Message:
        return {"result": plain(self._episode.state())}

    def _on_score(self, _request: Message) -> Message:
        return {"result": plain(self._episode.score())}

    def _on_close(self, _request: Message) -> Message:
        if self._is_open:
            self._is_open = False
            self._episode.close()
            del self._episode
        return {}

    def _new_tools(self) -> list[Json] | None:
        """None if the server has them already."""
        if self._episode.tools == self._last_tools:
            return None
        tools: list[Json] = plain(self._episode.tools)
        self._last_tools = tools
        return tools


if __name__ == "__main__":
    serve(SourceWorker(json.loads(Path(sys.argv[1]).read_bytes())), __spec__.name, sys.argv[2])
