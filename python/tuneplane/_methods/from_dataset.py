"""What the methods that learn from a dataset share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow.compute

from tuneplane._chat.tokens import require_chat_template
from tuneplane._methods.models import load_tokenizer, model_source
from tuneplane._methods.reference import nameable_source, reference_arguments
from tuneplane._methods.rows import CHAT_COLUMNS
from tuneplane._methods.training import train, trainable
from tuneplane.integrations.huggingface import TrainerCallback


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
    """Many templates leave tool calls or reasoning out without a word, and the model would not learn them."""
    if settings.get("chat_template_path") or "input_ids" in rows.column_names:
        return
    template = f"the chat template of {tokenizer.name_or_path}"
    advice = 'Choose another model, or set "chat_template" in config.yaml to a Jinja file or a name like'
    unseen = ["tool_calls", "reasoning_content"]
    for chat in _chats_in(rows):
        require_chat_template(tokenizer, needs_tools=False)
        for key in list(unseen):
            at = next((index for index, message in enumerate(chat) if message.get(key)), None)
            if at is None:
                continue
            unseen.remove(key)
            without = {name: value for name, value in chat[at].items() if name != key}
            if _render(tokenizer, chat[: at + 1]) != _render(tokenizer, [*chat[:at], without]):
                continue
            if key == "tool_calls":
                raise SystemExit(f"error: the rows have tool calls, and {template} leaves them out. {advice} qwen2_5.")
            print(
                f"warning: the rows have reasoning_content, and {template} leaves it out. {advice} qwen3.", flush=True
            )
        if not unseen:
            return


def _chats_in(rows: Any) -> Iterator[list[dict[str, Any]]]:
    """Each row's conversation, or both of a pair's. There are none in rows of plain text."""
    names = [name for name in CHAT_COLUMNS if name in rows.column_names]
    for row in rows.select_columns(names) if names else []:
        parts = {name: part for name, part in row.items() if isinstance(part, list)}
        prompt = parts.pop("prompt", [])
        for chat in [[*prompt, *part] for part in parts.values()] or [prompt]:
            if not chat or not all(isinstance(message, dict) and "role" in message for message in chat):
                return
            yield chat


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
    # SFT has cut its rows by now, so one that fits exactly cannot be told from one that was longer.
    is_cut_already = "input_ids" in replies
    most, cut = config.max_length - is_cut_already, 0
    for batch in prepared.select_columns([*prompts, *replies]).with_format("arrow").iter(1000):
        lengths = {name: pyarrow.compute.list_value_length(batch[name]).to_pylist() for name in batch.column_names}
        for prompt, *others in zip(lengths.get("prompt_ids", [0] * len(batch)), *(lengths[name] for name in replies)):
            cut += prompt + max(others, default=0) > most
    dropped = max(0, given - len(prepared))
    if (cut or dropped) and config.process_index == 0:
        fate = "reach the limit, and lose whatever follows," if is_cut_already else "are cut short"
        print(f"warning: of {given} rows, {cut} {fate} and {dropped} are dropped, as {advice}", flush=True)
