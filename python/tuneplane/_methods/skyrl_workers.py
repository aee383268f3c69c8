"""What every process of a SkyRL job does before it imports SkyRL's workers."""

from __future__ import annotations

import importlib.util
import sys
import types
from typing import Any, NoReturn


def prepare_process() -> None:
    _listen_on_own_address()
    if not has_flash_attention():
        _satisfy_flash_attention_import()


def has_flash_attention() -> bool:
    return importlib.util.find_spec("flash_attn") is not None


def _listen_on_own_address() -> None:
    """SkyRL would open vLLM's servers and their router on every interface, with routes that replace the weights.

    It has no setting for that. The address of the job's one Ray node is loopback.
    """
    from skyrl.backends.skyrl_train.inference_servers import common

    if not hasattr(common, "default_bind_host"):
        raise RuntimeError("This build of SkyRL cannot be kept from opening vLLM to the network. Use the pinned one.")
    common.default_bind_host = lambda node_ip: node_ip


def _satisfy_flash_attention_import() -> None:
    """SkyRL always imports these two, and calls them only for packed sequences.

    The package itself stays absent, so that transformers and vLLM do not take it for installed.
    """

    def unavailable(*args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("Packed sequences need flash-attn. Set trainer.remove_microbatch_padding to false.")

    module = types.ModuleType("flash_attn.bert_padding")
    vars(module).update(pad_input=unavailable, unpad_input=unavailable)
    sys.modules[module.__name__] = module
