from __future__ import annotations

import contextlib

from tuneplane._openenv.game import Game, Rules
from tuneplane._signals import Fault
from tuneplane._sources.openenv_class.discovery import HostedClass
from tuneplane._sources.openenv_class.instance import Instance
from tuneplane._sources.openenv_class.tasks import digest_of
from tuneplane._sources.source import Episode, Json, Outcome, ScoringFailed


class ClassEpisode(Episode):
    def __init__(self, hosted: HostedClass, rules: Rules, task: Json) -> None:
        self._instance = Instance(hosted)
        try:
            opening = self._instance.reset(task["reset"])
            controls = self._instance.controls()
            self._game = Game(rules, controls, opening, self._instance.step)
            _require_same_task(task, self._game.messages[-1]["content"])
        except BaseException:
            with contextlib.suppress(Exception):
                self._instance.close()
            raise
        self.tools = controls.tools
        if task["prompt"] not in (self._game.messages, self._game.messages[0]["content"]):
            self.messages = self._game.messages

    def turn(self, turn: Json) -> Outcome:
        game, outcome = self._game, Outcome()
        if not turn["tool_calls"]:
            outcome.messages = game.say(turn["text"])
        for call in turn["tool_calls"]:
            if game.is_over:
                break
            outcome.results.append(game.call(call["name"], call.get("arguments")))
        outcome.done = game.is_over
        return outcome

    def score(self) -> Json:
        try:
            return {"reward": self._game.reward(), "details": {"step_rewards": self._game.rewards}}
        except Fault as fault:
            sentence = str(fault)
            raise ScoringFailed(sentence[0].lower() + sentence[1:].removesuffix(".")) from None

    def close(self) -> None:
        self._instance.close()


def _require_same_task(task: Json, prompt: str) -> None:
    """The splits were checked on the prompts of the push. Another prompt might be one of the other split's."""
    if task["opening"] not in (None, digest_of(prompt)):
        raise Fault("The reset gave another task than it did at the push. Make it depend on its arguments alone.")
