"""Runs NeMo-RL's own script for NeMo Gym. The arguments are the method's settings as JSON, then its overrides."""

from __future__ import annotations

import json
import os
import runpy
import sys
from pathlib import Path
from typing import Any

from tuneplane._methods.checkpoints import input_checkpoint
from tuneplane._methods.nemo_rl_export import tokenizer_beside
from tuneplane.episodes import hold_back
from tuneplane.integrations.nemo_rl import report_metrics

SCRIPT = "examples/nemo_gym/run_grpo_nemo_gym.py"


def main() -> None:
    settings, overrides = json.loads(sys.argv[1]), sys.argv[2:]
    script = _in_checkout(SCRIPT, "Have the profile's nemo_rl_dir set to a checkout of NeMo-RL.")
    base_config = _in_checkout(settings["base_config"], 'Check "base_config" in config.yaml.')
    _name_policy(settings)
    if settings["validation"]:
        _hold_rows_back(Path(os.environ["TUNEPLANE_JOB_ENVIRONMENT_DIR"], "data"), settings["validation"])
    report_metrics()
    sys.argv = [script, "--config", base_config, *overrides]
    runpy.run_path(script, run_name="__main__")


def _in_checkout(name: str, advice: str) -> str:
    path = Path(os.environ["NEMO_RL_DIR"], name)
    if not path.is_file():
        raise SystemExit(f"error: there is no {path}. {advice}")
    return str(path)


def _name_policy(settings: dict[str, Any]) -> None:
    checkpoint = input_checkpoint(settings["checkpoints"])
    model = str(checkpoint[1]) if checkpoint else os.path.expandvars(settings["model"])
    print(f"model: {model}" + (f" (step {checkpoint[0]})" if checkpoint else ""))
    tokenizer = str(tokenizer_beside(checkpoint[1])) if checkpoint else model
    os.environ.update(POLICY_MODEL=model, POLICY_TOKENIZER=tokenizer)


def _hold_rows_back(data: Path, share: float) -> None:
    rows = (data / "train.jsonl").read_bytes().splitlines(keepends=True)
    learn, held = hold_back(len(rows), share)
    if not held:
        raise SystemExit('error: a train split of one task has none to hold back. Remove "validation".')
    (data / "learn.jsonl").write_bytes(b"".join(rows[index] for index in learn))
    labelled = ({**json.loads(rows[index]), "validation": True} for index in held)
    (data / "held-back.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in labelled))


if __name__ == "__main__":
    main()
