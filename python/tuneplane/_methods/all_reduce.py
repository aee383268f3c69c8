"""Run under torchrun, it fails unless all of the job's processes can add up a number together."""

from __future__ import annotations

import os

import torch
import torch.distributed as distributed

from tuneplane._methods.cuda import real_gpus


def main() -> None:
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if real_gpus() else "cpu")
    if real_gpus():
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if real_gpus() else "gloo")
    total, processes = torch.ones(1, device=device), distributed.get_world_size()
    distributed.all_reduce(total)
    if total.item() != processes:
        raise SystemExit(f"error: {processes} processes each gave 1, and the sum is {total.item()}.")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
