"""A Ray cluster that belongs to one job.

A shared cluster would run the job's tasks outside its confinement, so each job starts its own::

    python -m tuneplane._methods.ray_cluster <command>...

Any ``ray.init()`` in the command joins it. In Python, ``with ray_cluster():`` does the same for child processes.
"""

from __future__ import annotations

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


@contextmanager
def ray_cluster(cpus: int | None = None) -> Iterator[str]:
    """Gives the cluster's address. Enter it before anything imports Ray, which reads its variables only once.

    ``cpus`` is how many to declare in place of the machine's. Ray waits forever for one that it lacks.
    """
    os.environ.update(
        RAY_USAGE_STATS_ENABLED="0",
        # Despite the name it holds on Linux too: the node's address is loopback, and no route out is looked up.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        # Jobs share a host, and whoever reaches a cluster without a token runs code in it.
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
    )
    if cpus:
        os.environ.update(RAY_prestart_worker_first_driver="0", RAY_enable_worker_prestart="0")
    import ray

    # A socket's path may have 107 bytes, which an unconfined job's TMPDIR would not leave room for.
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp") as folder:
        try:
            # Unlike "ray start", this takes free ports, and its processes end with this one.
            context = ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=len(_held_gpus()),
                resources=_pin_resources(),
                include_dashboard=False,
                log_to_driver=False,
                _temp_dir=folder,
            )
            os.environ["RAY_ADDRESS"] = context.address_info["gcs_address"]
            yield os.environ["RAY_ADDRESS"]
        finally:
            os.environ.pop("RAY_ADDRESS", None)
            ray.shutdown()


def run_on_own_cluster(command: Sequence[str], cpus: int | None = None) -> int:
    """The command's exit status, as a shell would give it."""
    with ray_cluster(cpus):
        # Every process of a job that is stopped gets the signal. This one stays until the command has left.
        signal.signal(signal.SIGTERM, lambda *_: None)
        status = subprocess.call(command)
    return status if status >= 0 else 128 - status


def _held_gpus() -> list[str]:
    """All are on this machine, also those of emulated nodes."""
    return [device for device in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if device not in ("", "-1")]


def _pin_resources() -> dict[str, int]:
    """One unit for each GPU of a series."""
    only_pool = {"pin_resource": os.environ.get("NRL_PIN_RESOURCE"), "nodes": 1, "gpus_per_node": len(_held_gpus())}
    units: Counter[str] = Counter()
    for pool in json.loads(os.environ.get("TUNEPLANE_POOL_TOPOLOGY", "null")) or [only_pool]:
        if pool["pin_resource"]:
            units[pool["pin_resource"]] += pool["nodes"] * pool["gpus_per_node"]
    return dict(units)


if __name__ == "__main__":
    sys.exit(run_on_own_cluster(sys.argv[1:]))
