"""The checks of ``tp doctor --profile`` that need PyTorch. The arguments are the command that runs an all-reduce."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable

from tuneplane._methods.cuda import GpuProblem, check_gpus, check_triton, driver_version, real_gpus

_TIMEOUT_S = 120
_TORCHRUNS_OWN_GRACE_S = 30

#: A status and a message.
Result = tuple[str, str]


def cuda() -> Result:
    import torch

    if not real_gpus():
        return "off", f"PyTorch {torch.__version__} computes on the CPU, since the profile has no real GPUs"
    return "ok", check_gpus()


def triton() -> Result:
    found = check_triton()
    return ("ok", found) if found else ("off", "This Python has no Triton")


def stopping() -> Result:
    import torch
    from torch.distributed.launcher.api import LaunchConfig

    wanted = int(os.environ["TORCH_ELASTIC_SHUTDOWN_TIMEOUT"])
    given = getattr(LaunchConfig(min_nodes=1, max_nodes=1, nproc_per_node=1), "shutdown_timeout", None)
    if given == wanted or wanted <= _TORCHRUNS_OWN_GRACE_S:
        return "ok", f"The workers of a stopped job get {wanted} s to save"
    return "warning", (
        f"The torchrun of PyTorch {torch.__version__} kills a stopped job's workers after {_TORCHRUNS_OWN_GRACE_S} s, "
        f"and stop_grace is {wanted} s. If a trainer runs under torchrun and saves slowly, use PyTorch 2.13 or newer."
    )


def imports(package: str) -> Result:
    failure = _failure_of([sys.executable, "-c", f"import {package}"])
    return ("problem", f"It is installed, and cannot be imported. {failure}") if failure else ("ok", "It imports")


def all_reduce() -> Result:
    backend = "NCCL" if real_gpus() else "Gloo"
    failure = _failure_of(sys.argv[1:])
    if failure:
        advice = "Set NCCL_DEBUG=INFO under extra_env in server.yaml, and read the log of this job."
        return "problem", f"The job's processes cannot add up a number over {backend}. {failure} {advice}"
    return "ok", f"A process for each GPU adds up a number over {backend}"


def _failure_of(command: list[str]) -> str | None:
    try:
        code = subprocess.run(command, timeout=_TIMEOUT_S).returncode
    except subprocess.TimeoutExpired:
        return f"It did not end within {_TIMEOUT_S} s."
    return f"It exited with code {code}, and the job's log says why." if code else None


def _report(name: str, check: Callable[[], Result]) -> bool:
    try:
        status, message = check()
    except GpuProblem as problem:
        status, message = "problem", problem.message
    print(f"finding: {json.dumps({'name': name, 'status': status, 'message': message})}", flush=True)
    return status != "problem"


def main() -> int:
    if not importlib.util.find_spec("torch"):
        driver = f" The NVIDIA driver is {driver_version() or 'not loaded'}." if real_gpus() else ""
        message = f"{sys.executable} has no PyTorch, so CUDA was not tried.{driver} Name a method with --method."
        _report("cuda", lambda: ("warning" if real_gpus() else "off", message))
        return 0
    if not _report("cuda", cuda):
        return 1
    passed = [_report("stopping", stopping)]
    if real_gpus():
        passed.append(_report("triton", triton))
    for package in filter(importlib.util.find_spec, ("vllm", "deepspeed")):
        passed.append(_report(package, functools.partial(imports, package)))
    if sys.argv[1:]:
        passed.append(_report("all-reduce", all_reduce))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
