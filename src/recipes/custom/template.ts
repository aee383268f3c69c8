const CONFIG = `# Each command runs in this folder. Any further key is yours, and "tp submit --set key=value" changes it.
train: python3 train.py
eval: python3 train.py

learning_rate: 0.5
steps: 20
tasks_per_step: 16
group_size: 8 # rollouts of each task, which are compared with each other
validation: 0.1 # the share of the training tasks to hold back; pick checkpoints by it, never by the eval split
save_steps: 5 # with 0, only the last step is saved
seed: 0
`;

const TRAIN = `"""Trains a tiny policy from the environment's rewards alone, or evaluates a checkpoint of it."""

from __future__ import annotations

import json
import math
import operator
import os
import random
import re
import sys
from pathlib import Path
from statistics import fmean
from typing import Any

from tuneplane import report
from tuneplane.episodes import Environment
from tuneplane.mixing import Mix

Messages = list[dict[str, Any]]
Rollout = tuple[Messages, str, float]  # The prompt, the reply and its reward.

# The standard library reads no YAML, so this takes only the numbers. A profile's overrides come as arguments.
SETTINGS = "\\n".join([Path("config.yaml").read_text(encoding="utf-8"), *sys.argv[1:]])
NUMBER = r"[-+]?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?"
CONFIG = {key: float(value) for key, value in re.findall(rf"(?m)^(\\w+)[:=] *({NUMBER})(?!\\S)", SETTINGS)}


# ======== YOUR MODEL GOES HERE. Replace this class, and keep its four methods. ========
class Policy:
    """Applies one of six operations to the prompt's first two numbers. It learns which words call for which."""

    OPERATIONS = (min, max, operator.add, operator.sub, lambda a, b: b - a, operator.mul)

    def __init__(self, checkpoint: Path | None) -> None:
        self.weights = json.loads((checkpoint / "weights.json").read_text()) if checkpoint else {}

    def reply(self, messages: Messages, explore: bool) -> str:
        _, replies, chances = self._consider(messages)
        return random.choices(replies, chances)[0] if explore else replies[chances.index(max(chances))]

    def learn(self, messages: Messages, reply: str, advantage: float) -> None:
        """A policy gradient step: the reply becomes likelier if its advantage is above 0."""
        words, replies, chances = self._consider(messages)
        chance_of_reply = sum(chance for one, chance in zip(replies, chances) if one == reply) or 1
        for word in words:
            weights = self.weights.setdefault(word, [0.0] * len(replies))
            for at, chance in enumerate(chances):
                gradient = chance * ((replies[at] == reply) / chance_of_reply - 1)
                weights[at] += CONFIG["learning_rate"] * advantage * gradient / len(words)

    def save(self, checkpoint: Path) -> None:
        (checkpoint / "weights.json").write_text(json.dumps(self.weights))

    def _consider(self, messages: Messages) -> tuple[list[str], list[str], list[float]]:
        text = str(messages[-1].get("content", "")).lower() if messages else ""
        words = sorted(set(re.findall(r"[a-z]+|[-+*]", text)))
        a, b, *_ = [*map(int, re.findall(r"\\d{1,9}", text)), 0, 0]
        known = [self.weights[word] for word in words if word in self.weights]
        scores = [sum(weights[at] for weights in known) for at in range(len(self.OPERATIONS))]
        odds = [math.exp(score - max(scores)) for score in scores]
        return words, [str(operation(a, b)) for operation in self.OPERATIONS], [one / sum(odds) for one in odds]


# ======== The rest works with any model. ========
def play(env: Environment, policy: Policy, indexes: list[int], explore: bool, **labels: Any) -> list[Rollout]:
    """Plays an episode for each index. For tools or a dialogue, call batch.turn() until all are done."""
    size = min(member.max_workers or 32 for member in Mix(env).members)
    rollouts: list[Rollout] = []
    for start in range(0, len(indexes), size):
        with env.start_many(indexes[start : start + size], **labels) as batch:
            replies = [policy.reply(messages, explore) for messages in batch.messages]
            for messages, reply, reward in zip(batch.messages, replies, batch.finish(replies)):
                if reward is not None:  # None means that the environment failed. Leave it out, and never score it 0.
                    rollouts.append((messages, reply, reward))
    return rollouts


def train(env: Environment, policy: Policy, out: Path, first_step: int) -> None:
    mix = Mix(env)
    learnt, held_back = mix.hold_back(CONFIG["validation"])
    epoch, held_back = mix.draw(learnt), random.Random(0).sample(held_back, min(len(held_back), 200))
    for step in range(first_step, int(CONFIG["steps"]) + 1):
        tasks = random.sample(epoch, min(len(epoch), int(CONFIG["tasks_per_step"])))
        groups = [play(env, policy, [task] * int(CONFIG["group_size"]), True, train_step=step) for task in tasks]
        for group in filter(None, groups):
            baseline = fmean(reward for _, _, reward in group)
            for messages, reply, reward in group:
                policy.learn(messages, reply, reward - baseline)
        log("reward", [rollout for group in groups for rollout in group], step)

        if step == CONFIG["steps"] or (CONFIG["save_steps"] and step % CONFIG["save_steps"] == 0):
            draft = out / "draft"  # A job that is stopped while it saves must not leave half a checkpoint.
            draft.mkdir(exist_ok=True)
            policy.save(draft)
            draft.rename(out / f"checkpoint-{step}")
            log("validation/reward", play(env, policy, held_back, False, train_step=step, validation=True), step)


def log(key: str, rollouts: list[Rollout], step: int) -> None:
    if rollouts:
        mean = fmean(reward for _, _, reward in rollouts)
        report.log({key: mean}, step=step)
        print(f"step {step}: {key} {mean:.2f}")


def last_step(output: Path) -> int:
    endings = [path.name.removeprefix("checkpoint-") for path in output.glob("checkpoint-*")]
    return max((int(ending) for ending in endings if ending.isdecimal()), default=0)


def main() -> None:
    if not os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_URL"):
        print("This job has no environment. Submit it with --environment to play episodes.")
        return
    random.seed(CONFIG["seed"])
    out = Path(os.environ["TUNEPLANE_OUT_DIR"])  # The run's output, which is kept. A resumed run finds it filled.
    checkpoint = out / f"checkpoint-{last_step(out)}" if last_step(out) else None
    if not checkpoint and (source := os.environ.get("TUNEPLANE_CHECKPOINT_DIR")):
        step = os.environ.get("TUNEPLANE_CHECKPOINT_STEP") or last_step(Path(source))
        checkpoint = Path(source, f"checkpoint-{step}")
        if not checkpoint.is_dir():
            sys.exit(f'error: {source} has no {checkpoint.name}. Name a step that was saved with "--step".')
    print(f"Starting from {checkpoint or 'an untrained policy'}.")

    env, policy = Environment(), Policy(checkpoint)
    if os.environ["TUNEPLANE_JOB_ENVIRONMENT_SPLIT"] == "eval":
        play(env, policy, env.attempts(), False)
    else:
        train(env, policy, out, last_step(out) + 1)


if __name__ == "__main__":
    main()
`;

export const TEMPLATE = { 'config.yaml': CONFIG, 'train.py': TRAIN };
