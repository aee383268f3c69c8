"""What the methods that learn from a dataset share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow.compute

from tuneplane._chat.tokens import require_chat_template
from tuneplane._methods.models import load_tokenizer, model_source
from tuneplane._methods.reference import nameable_source, reference_arguments
from tuneplane._methods.rows import CHAT_COLUMNS
from tuneplane._methods.training import train, trainable
from tuneplane.integrations.huggingface import TrainerCallback

_ROWS_PROBED = 1000


def require_columns(rows: Any, method: str, *choices: Sequence[str]) -> None:
    """Admission says more, but it cannot look into every dataset."""
    if any(set(choice) <= set(rows.column_names) for choice in choices):
        return
    needed = ", or ".join(" and ".join(f'"{name}"' for name in choice) for choice in choices)
    raise SystemExit(
        f"error: the data has the columns {', '.join(rows.column_names)}. trl/{method} needs {needed}. "
        f'"tp dataset from-run --format {method}" makes such rows of a run.'
    )


def learn(trainer_class: Any, settings: dict[str, Any], config: Any, learnt: Any, held_back: Any) -> None:
    source = model_source(settings)
    tokenizer = load_tokenizer(source, settings)
    _require_fitting_template(tokenizer, learnt, settings)
    # DPO and KTO measure the policy against the model that it started from.
    if hasattr(config, "beta"):
        method = trainer_class.__name__.removesuffix("Trainer").lower()
        config.model_init_kwargs = reference_arguments(settings.get("model_init_kwargs") or {}, method)
        source = nameable_source(source, settings, config)
    trainer = trainer_class(
        processing_class=tokenizer,
        **trainable(source, settings, config),
        args=config,
        train_dataset=learnt,
        eval_dataset=held_back,
        callbacks=[TrainerCallback(eval_prefix="validation")],
    )
    if not getattr(config, "packing", False):
        _report_long_rows(len(learnt), trainer.train_dataset, config)
    train(trainer)


def _require_fitting_template(tokenizer: Any, rows: Any, settings: dict[str, Any]) -> None:
    """Many templates leave tool calls out without a word, and the model would learn empty turns."""
    if settings.get("chat_template_path") or "input_ids" in rows.column_names:
        return
    for row in rows.select(range(min(len(rows), _ROWS_PROBED))):
        chat = [message for name in CHAT_COLUMNS[:4] if isinstance(row.get(name), list) for message in row[name]]
        if not chat or not all(isinstance(message, dict) and "role" in message for message in chat):
            return
        require_chat_template(tokenizer, needs_tools=False)
        calling = next((index for index, message in enumerate(chat) if message.get("tool_calls")), None)
        if calling is None:
            continue
        silent = {key: value for key, value in chat[calling].items() if key != "tool_calls"}
        if _render(tokenizer, chat[: calling + 1]) == _render(tokenizer, [*chat[:calling], silent]):
            raise SystemExit(
                f"error: the rows have tool calls, and the chat template of {tokenizer.name_or_path} leaves them out. "
                'Choose another model, or set "chat_template" in config.yaml to a Jinja file or a name like qwen2_5.'
            )
        return


def _render(tokenizer: Any, chat: list[dict[str, Any]]) -> object:
    try:
        return tokenizer.apply_chat_template(chat, tokenize=False)
    except Exception:
        # This equals nothing. Whether the template takes the whole row is for TRL to find out.
        return object()


def _report_long_rows(given: int, prepared: Any, config: Any) -> None:
    """TRL cuts rows at ``max_length``, and drops those that then have nothing to learn, both in silence."""
    if not config.max_length:
        return
    advice = f"max_length is {config.max_length} tokens. Raise it in config.yaml."
    if len(prepared) == 0:
        raise SystemExit(f"error: no row has anything left to learn from, as {advice}")
    replies = [
        name for name in ("input_ids", "completion_ids", "chosen_ids", "rejected_ids") if name in prepared.features
    ]
    prompts = [name for name in ("prompt_ids",) if name in prepared.features]
    cut = 0
    for batch in prepared.select_columns([*prompts, *replies]).with_format("arrow").iter(1000):
        lengths = {name: pyarrow.compute.list_value_length(batch[name]).to_pylist() for name in batch.column_names}
        for prompt, *others in zip(lengths.get("prompt_ids", [0] * len(batch)), *(lengths[name] for name in replies)):
            cut += prompt + max(others, default=0) >= config.max_length
    dropped = max(0, given - len(prepared))
    if (cut or dropped) and config.process_index == 0:
        print(f"warning: of {given} rows, {cut} are cut short and {dropped} are dropped, as {advice}", flush=True)
