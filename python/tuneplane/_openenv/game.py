"""One episode of a stock OpenEnv environment: the policy's moves become steps, and the steps' rewards become one."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from tuneplane._openenv.controls import Controls, Mistake
from tuneplane._openenv.view import Json, View, field_at, spell
from tuneplane._signals import Fault

#: Takes an action and gives {observation, reward, done}. It raises ``Mistake`` if the action does not validate.
Step = Callable[[Json], Json]

# FastMCP words these two itself. OpenEnv guesses an error's type from the words in it, so the type says little.
_BAD_ARGUMENTS = re.compile(r"\d+ validation errors? for call\[|Input validation error")
_TOOL_RAISED = "Error calling tool"


class Rules:
    """The manifest's keys that both kinds of OpenEnv environment take."""

    def __init__(self, settings: Json) -> None:
        self.view = View(settings.get("fields"))
        self.system: str | None = settings.get("system")
        self.is_summed = settings.get("reward") == "sum"
        self.unfinished_reward: float | None = settings.get("unfinished_reward")
        self.error_fields: list[str] = settings.get("error_fields", ["metadata.error"])
        self.shows_tool_errors = settings.get("tool_errors") == "show"

    def prompt_of(self, opening: Json) -> list[Json]:
        """Raises if the reset failed."""
        self.require_no_error(opening["observation"])
        if opening.get("done"):
            raise Fault("The episode had ended at its reset, before the policy could act.")
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": self.view.text(opening["observation"])}]

    def require_no_error(self, observation: Json) -> None:
        for path in self.error_fields:
            if error := field_at(observation, path):
                raise Fault(f'The environment reported an error in "{path}".') from RuntimeError(error)


class Game:
    """A ``Fault``'s message is ours. Whatever the environment said is in its cause."""

    def __init__(self, rules: Rules, controls: Controls, opening: Json, step: Step) -> None:
        self.messages = rules.prompt_of(opening)
        #: Whether the policy can make no more moves, because the environment or the policy has ended the episode.
        self.is_over = False
        #: One for each step that the environment took.
        self.rewards: list[float | None] = []
        self._rules = rules
        self._controls = controls
        self._opening: Json = opening["observation"]
        self._step = step
        self._is_done = False
        self._has_called = False
        self._was_reminded = False

    def call(self, name: str, arguments: Any) -> Json:
        """Gives {value, display}, or {error} for the policy's own mistake."""
        self._has_called, self._was_reminded = True, False
        try:
            text = self._act(self._controls.action_of(name, arguments))
        except Mistake as mistake:
            return {"error": {"error_type": mistake.error_type, "message": str(mistake)}}
        return {"value": text, "display": text}

    def say(self, text: str) -> list[Json]:
        """A plain reply is the action, if that is one text and the policy has not taken to calling the tool.

        Otherwise it ends the episode. A policy that would end it with no reward is first reminded of its tools.
        """
        field = self._controls.text_field
        if field and not self._has_called:
            try:
                answer = self._act({field: text})
            except Mistake as mistake:
                answer = f"Error: {mistake}"
        elif self._was_reminded or self._reward_so_far() is not None:
            self.is_over, answer = True, ""
        else:
            self._was_reminded = True
            names = ", ".join(tool["name"] for tool in self._controls.tools)
            answer = f"The episode is not over. Go on by calling a tool: {names}."
        return [] if self.is_over else [{"role": "user", "content": answer}]

    def reward(self) -> float:
        # OpenEnv's server sends NaN as null, so a last step without a reward may be a scorer that failed.
        if self._is_done and self.rewards[-1] is None:
            raise Fault("The environment ended the episode, and its last step has no reward.")
        reward = self._reward_so_far()
        if reward is None:
            raise Fault(
                "The policy stopped before the environment gave any reward. "
                'To score such episodes, set "unfinished_reward" in the manifest.'
            )
        if not math.isfinite(reward):
            raise Fault("The sum of the steps' rewards is not a finite number.")
        return reward

    def _reward_so_far(self) -> float | None:
        if not self._is_done and self._rules.unfinished_reward is not None:
            return float(self._rules.unfinished_reward)
        given = [reward for reward in self.rewards if reward is not None]
        if not given:
            return None
        return sum(given) if self._rules.is_summed else given[-1]

    def _act(self, action: Json) -> str:
        result = self._step(action)
        observation, reward = result["observation"], result.get("reward")
        if reward is not None and not (isinstance(reward, (int, float)) and math.isfinite(reward)):
            raise Fault("A step's reward is not a finite number.") from ValueError(repr(reward))
        self._rules.require_no_error(observation)
        self.rewards.append(None if reward is None else float(reward))
        self.is_over = self._is_done = bool(result.get("done"))
        view = self._rules.view
        if self._controls.is_mcp and "result" in observation:
            return self._tool_result(observation)
        return view.last_text(observation, self._opening) if self._is_done else view.text(observation)

    def _tool_result(self, observation: Json) -> str:
        error, result = observation.get("error"), observation["result"]
        if error:
            raise self._blame(error["error_type"], error["message"])
        if not isinstance(result, dict) or not isinstance(result.get("content"), list):
            return spell(result)
        text = "".join(part.get("text", "") for part in result["content"])
        if result.get("is_error"):
            raise self._blame("execution_error", text)
        return text

    def _blame(self, error_type: str, message: str) -> Exception:
        if error_type not in ("timeout", "transport_error"):
            if _BAD_ARGUMENTS.match(message):
                return Mistake(message)
            is_refusal = error_type != "execution_error" and not message.startswith(_TOOL_RAISED)
            if is_refusal or self._rules.shows_tool_errors:
                return Mistake(message, error_type)
        fault = Fault(f'A tool failed ({error_type}). If the policy should read such errors, set "tool_errors: show".')
        fault.__cause__ = RuntimeError(message)
        return fault
