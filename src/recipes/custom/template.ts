const CONFIG = `# Each command runs in this folder. Any further key is yours, and "tp submit --set key=value" changes it.
train: python3 train.py
eval: python3 train.py
`;

const TRAIN = `"""Plays a few episodes with a placeholder policy. Replace it with your trainer."""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from tuneplane import report

URL = os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_URL")
SPLIT = os.environ.get("TUNEPLANE_JOB_ENVIRONMENT_SPLIT")
# The environment is on this machine, so no proxy applies. The stock OpenEnv client works on the same URL.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def call(route: str, **body: Any) -> Any:
    with HTTP.open(f"{URL}/{route}", json.dumps(body).encode() if body else None) as response:
        return json.load(response)


def policy(prompt: str) -> str:
    return "42"


def play(index: int) -> Any:
    result = episode = call("reset", index=index)
    try:
        for _turn in range(10):
            text = policy(result["observation"]["messages"][-1]["content"])
            result = call("step", session_id=episode["session_id"], action={"text": text})
            if result["done"]:
                break
        return result["reward"]
    except HTTPError as error:
        problem = json.load(error)
        if problem.get("code") != "EPISODE_FAULTED":
            raise RuntimeError(problem) from None
        return None  # The environment failed, not the policy. Leave the rollout out; never score it 0.
    finally:
        call("close", session_id=episode["session_id"])


def main() -> None:
    if not URL:
        print("This job has no environment. Submit it with --environment to play episodes.")
        return
    indexes = call("attempts")["indexes"]
    for index in indexes if SPLIT == "eval" else indexes[:5]:
        reward = play(index)
        print(f"{SPLIT} task {index}: reward {reward}")
        report.log({"reward": reward}, step=index)
    Path(os.environ["TUNEPLANE_OUT_DIR"], "done.txt").write_text("Only this folder outlives the job.\\n")


if __name__ == "__main__":
    main()
`;

export const TEMPLATE = { 'config.yaml': CONFIG, 'train.py': TRAIN };
