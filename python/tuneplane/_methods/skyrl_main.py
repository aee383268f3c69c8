"""SkyRL's entry point with our experiment in it. It runs on the cluster that ``skyrl_grpo`` has started."""

from __future__ import annotations

import importlib
import json
import sys
from typing import Any

import ray
from skyrl.train.config import SkyRLTrainConfig
from skyrl.train.utils.utils import initialize_ray, validate_cfg


def train(config: Any, imports: list[str]) -> None:
    from tuneplane.integrations.skyrl.experiment import Experiment

    _import_all(imports)
    Experiment(config).run()


def main() -> None:
    imports = json.loads(sys.argv[1]).get("imports") or []
    _import_all(imports)
    try:
        config = SkyRLTrainConfig.from_cli_overrides(sys.argv[2:])
        validate_cfg(config)
    except (AssertionError, TypeError, ValueError) as error:
        if not str(error):
            raise
        raise SystemExit(f"error: SkyRL refuses its settings. Correct config.yaml.\n{error}") from None
    initialize_ray(config)
    # As a task it gets the variables that SkyRL sets for its workers. Run again, it would repeat steps.
    ray.get(ray.remote(num_cpus=1, max_retries=0)(train).remote(config, imports))


def _import_all(modules: list[str]) -> None:
    for module in modules:
        importlib.import_module(module)


if __name__ == "__main__":
    main()
