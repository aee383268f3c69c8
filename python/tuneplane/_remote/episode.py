"""Answers the actions of our protocol for one episode on a stock service."""

from __future__ import annotations

from tuneplane._openenv.game import Game
from tuneplane._openenv.view import Json


class RemoteEpisode:
    def __init__(self, game: Game, max_steps: int | None) -> None:
        self._game = game
        self._max_steps = max_steps
        self._steps = 0

    def take(self, action: Json, then_finish: bool) -> Json:
        """Gives {observation, reward, done}, or raises a ``Fault``."""
        kind = action.get("type")
        if kind == "call_tool":
            observation = self._call_tool(action)
        else:
            observation = {"messages": [] if kind == "finish" else self._turn(action)}
        done = then_finish or kind == "finish" or self._has_ended()
        return {"observation": observation, "reward": self._game.reward() if done else None, "done": done}

    def _turn(self, turn: Json) -> list[Json]:
        if not turn.get("tool_calls"):
            self._steps += 1
            return self._game.say(turn.get("text") or "")
        messages = []
        for call in turn["tool_calls"]:
            if self._has_ended():
                break
            self._steps += 1
            result = self._game.call(call["name"], call.get("arguments"))
            content = f"Error: {result['error']['message']}" if "error" in result else result["display"]
            call_id = call.get("id") or f"call_{self._steps}"
            messages.append({"role": "tool", "tool_call_id": call_id, "name": call["name"], "content": content})
        return messages

    def _call_tool(self, action: Json) -> Json:
        self._steps += 1
        result = self._game.call(action["tool_name"], action["arguments"])
        return {"error": result.get("error"), "result": {"content": [{"text": result.get("display")}]}}

    def _has_ended(self) -> bool:
        return self._game.is_over or self._steps == self._max_steps
