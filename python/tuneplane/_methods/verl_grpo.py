from __future__ import annotations

import importlib.util
import json
import os
import sys

from tuneplane._methods.ray_training import prepared, run_module
from tuneplane.integrations.verl import dataset_row
from tuneplane.integrations.verl.metrics import forwarding_metrics

# verl assumes flash-attn, which has no wheel on PyPI. Packed sequences would attend to each other without it.
_WITHOUT_FLASH_ATTENTION = [
    "++actor_rollout_ref.model.override_config.attn_implementation=sdpa",
    "actor_rollout_ref.model.use_remove_padding=false",
]


def main() -> int:
    settings, arguments = json.loads(sys.argv[1]), sys.argv[2:]
    if not importlib.util.find_spec("flash_attn") and not any("attn_implementation=" in one for one in arguments):
        print("attention: PyTorch's, since the runtime has no flash-attn", flush=True)
        arguments = [*_WITHOUT_FLASH_ATTENTION, *arguments]
    if settings.get("imports"):
        os.environ["VERL_USE_EXTERNAL_MODULES"] = ",".join(settings["imports"])
    with prepared(settings, dataset_row) as scratch, forwarding_metrics(scratch / "metrics.jsonl"):
        return run_module("verl.trainer.main_ppo", arguments)


if __name__ == "__main__":
    sys.exit(main())
