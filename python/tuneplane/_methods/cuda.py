"""Checks that a job can compute on the GPUs that it holds. The runner runs this before a method's command."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

#: The first Linux driver for each major version of CUDA, from NVIDIA's table of minor version compatibility.
_FIRST_DRIVER = {11: 450, 12: 525, 13: 580}
_LOADED_DRIVER = Path("/sys/module/nvidia/version")


class GpuProblem(SystemExit):
    """If nothing catches it, the job ends with its message, which is one line."""

    def __init__(self, message: str) -> None:
        self.message = " ".join(message.split())
        super().__init__(f"error: {self.message}")


def real_gpus() -> int:
    return int(os.environ.get("TUNEPLANE_CLUSTER_REAL_GPUS", "0"))


def require_cuda() -> None:
    import torch

    try:
        # torch.cuda.is_available() would hide the cause.
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        cuda = torch.version.cuda or torch.version.hip
        raise GpuProblem(explain(str(error), torch.__version__, cuda, driver_version())) from None


def explain(cause: str, torch_version: str, cuda: str | None, driver: str | None) -> str:
    """Why CUDA did not start, and what to do. ``cuda`` is None for a build of PyTorch without it."""
    found = f"This machine has the NVIDIA driver {driver}." if driver else "This machine has no NVIDIA driver loaded."
    reinstall = 'rebuild the runtime with "tp runtime install METHOD --reinstall --torch-backend BACKEND"'
    if not cuda:
        problem = f"PyTorch {torch_version} is a build without CUDA"
        return f"This job holds GPUs, and {problem}. {found} Have an administrator {reinstall}."
    first = _FIRST_DRIVER.get(int(cuda.split(".")[0]))
    need = f"the NVIDIA driver {first} or newer" if first else "a driver for that version"
    if not driver:
        advice = 'Have an administrator install one, or set "emulated: true" on a profile whose GPUs do not exist.'
    elif first and int(driver.split(".")[0]) < first:
        advice = f"Have an administrator upgrade the driver, or {reinstall} for an older CUDA."
    else:
        advice = (
            'Check that "nvidia-smi" lists the GPUs of this profile. If the libraries of the driver are in a folder '
            "of their own, name that as LD_LIBRARY_PATH under extra_env in server.yaml."
        )
    return (
        f"This job holds GPUs, and CUDA cannot start. PyTorch {torch_version} needs CUDA {cuda}, and so {need}. "
        f"{found} {advice} PyTorch says: {cause}"
    )


def driver_version() -> str | None:
    if _LOADED_DRIVER.exists():
        return _LOADED_DRIVER.read_text().strip()
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader,nounits"]
    try:
        return subprocess.run(query, capture_output=True, text=True, timeout=20, check=True).stdout.split()[0]
    except (OSError, subprocess.SubprocessError, IndexError):
        return None


def check_gpus() -> str:
    """Computes on each GPU, since a build of PyTorch starts on a card that it has no kernels for."""
    import torch

    require_cuda()
    build = f"driver {driver_version()}, PyTorch {torch.__version__}, CUDA {torch.version.cuda}"
    held, seen = real_gpus(), torch.cuda.device_count()
    if seen < held:
        raise GpuProblem(f"CUDA finds {seen} of the {held} GPUs that this job holds ({build}). Check the profile.")
    for index in range(held):
        try:
            ones = torch.ones(8, 8, device=f"cuda:{index}")
            (ones @ ones).sum().item()
        except RuntimeError as error:
            name = torch.cuda.get_device_name(index)
            raise GpuProblem(f"PyTorch cannot compute on the {name} ({build}). It says: {error}") from None
    return f"{held} x {torch.cuda.get_device_name(0)}, {build}"


def check_triton() -> str | None:
    """Triton compiles C against Python's headers before its first kernel. None if the runtime has no Triton."""
    if not importlib.util.find_spec("triton"):
        return None
    lacking = missing_build_tools(os.environ.get("CC"), Path(sysconfig.get_config_var("INCLUDEPY")))
    try:
        import triton

        triton.runtime.driver.active.get_current_target()
    except Exception as error:
        advice = f"Have an administrator install {' and '.join(lacking)} where jobs run." if lacking else ""
        raise GpuProblem(f"Triton cannot build its GPU kernels. {advice} It says: {error}") from None
    return f"Triton {triton.__version__} compiles"


def missing_build_tools(compiler: str | None, headers: Path) -> list[str]:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    has_compiler = any(map(shutil.which, [compiler] if compiler else ["gcc", "clang"]))
    return [
        *([] if has_compiler else ["a C compiler (gcc)"]),
        *([] if (headers / "Python.h").exists() else [f"Python's headers (python{version}-dev)"]),
    ]


if __name__ == "__main__":
    print(f"gpu: {check_gpus()}")
    if sys.argv[1:] == ["train"]:
        check_triton()
