"""SkyRL's entry point with our experiment in it. It runs on the cluster that ``skyrl_grpo`` has started."""

from __future__ import annotations

import importlib
import json
import sys
from typing import Any
from unittest import mock

import ray
from skyrl.train.config import SkyRLTrainConfig
from skyrl.train.utils.utils import initialize_ray, validate_cfg

from tuneplane._methods.skyrl_workers import has_flash_attention, prepare_process

# flash-attn has no wheel on PyPI, and its source does not compile against the pinned PyTorch.
_WITHOUT_FLASH_ATTENTION = ["trainer.flash_attn=false", "trainer.remove_microbatch_padding=false"]


def train(config: Any, imports: list[str]) -> None:
    from tuneplane.integrations.skyrl.experiment import Experiment

    _import_all(imports)
    Experiment(config).run()


def main() -> None:
    imports = json.loads(sys.argv[1]).get("imports") or []
    prepare_process()
    _import_all(imports)
    try:
        config = _read_config(sys.argv[2:])
        validate_cfg(config)
    except (AssertionError, TypeError, ValueError) as error:
        if not str(error):
            raise
        raise SystemExit(f"error: SkyRL refuses its settings. Correct config.yaml.\n{error}") from None
    _join_cluster(config)
    # As a task it gets the variables that SkyRL sets for its workers. Run again, it would repeat steps.
    ray.get(ray.remote(num_cpus=1, max_retries=0)(train).remote(config, imports))


def _read_config(arguments: list[str]) -> Any:
    if has_flash_attention():
        return SkyRLTrainConfig.from_cli_overrides(arguments)
    print("attention: PyTorch's, since the runtime has no flash-attn", flush=True)
    # SkyRL refuses this earlier name of the key beside the present one.
    renamed = [one.replace("trainer.use_sample_packing=", "trainer.remove_microbatch_padding=") for one in arguments]
    config = SkyRLTrainConfig.from_cli_overrides([*_WITHOUT_FLASH_ATTENTION, *renamed])
    if config.trainer.flash_attn or config.trainer.remove_microbatch_padding:
        raise ValueError("trainer.flash_attn and trainer.remove_microbatch_padding need flash-attn in the runtime.")
    return config


def _join_cluster(config: Any) -> None:
    """SkyRL calls ``ray.init`` itself, and that is the only place where Ray takes a hook for new processes."""
    init, hook = ray.init, f"{prepare_process.__module__}.{prepare_process.__name__}"

    def init_with_hook(*, runtime_env: dict[str, Any], **options: Any) -> Any:
        return init(runtime_env={**runtime_env, "worker_process_setup_hook": hook}, **options)

    with mock.patch.object(ray, "init", init_with_hook):
        initialize_ray(config)


def _import_all(modules: list[str]) -> None:
    for module in modules:
        importlib.import_module(module)


if __name__ == "__main__":
    main()
