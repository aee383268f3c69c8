from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import datasets
import trl

from tuneplane._methods.models import load_tokenizer, model_source
from tuneplane._methods.settings import read_settings
from tuneplane._methods.training import train, trainable, trainer_config
from tuneplane.episodes import hold_back
from tuneplane.integrations.huggingface import TrainerCallback

_READERS = {".jsonl": "json", ".json": "json", ".parquet": "parquet", ".csv": "csv"}


def load_rows(settings: dict[str, Any]) -> Any:
    """The files that ``data_files`` matches in each of the job's datasets, as one table."""
    pattern = settings.get("data_files") or "**/*"
    matched = [
        path for variable in settings["data_variables"] for path in sorted(Path(os.environ[variable]).glob(pattern))
    ]
    files = {str(path): _READERS.get(Path(path.name.removesuffix(".gz")).suffix) for path in matched}
    files = {path: reader for path, reader in files.items() if reader}
    readers = set(files.values())
    if len(readers) != 1:
        found = ", ".join(path.name for path in matched) or "nothing"
        raise SystemExit(
            f'error: data_files is "{pattern}", which matches {found}. '
            "Set it in config.yaml to match JSON Lines, JSON, Parquet or CSV files, all of one format."
        )
    held_apart = [path for path in files if Path(path).name.lower().startswith(("test", "eval", "val", "dev."))]
    if held_apart and not settings.get("data_files"):
        raise SystemExit(
            f'error: {held_apart[0]} may not be meant for training. Say which files are, as in "data_files: train*".'
        )
    print(f"data: {', '.join(files)}")
    return datasets.load_dataset(readers.pop(), data_files=list(files), split="train")


def main() -> None:
    settings = read_settings()
    config = trainer_config(trl.SFTConfig, settings)
    rows = load_rows(settings)
    columns = set(rows.column_names)
    if not (
        {"messages", "conversations", "input_ids", config.dataset_text_field} & columns
        or {"prompt", "completion"} <= columns
    ):
        raise SystemExit(
            f"error: the data has the columns {', '.join(rows.column_names)}. "
            'It needs "messages", or "prompt" and "completion", or the one that dataset_text_field names.'
        )
    learnt, held_back = hold_back(len(rows), settings.get("validation") or 0, config.seed)
    source = model_source(settings)
    trainer = trl.SFTTrainer(
        processing_class=load_tokenizer(source, settings),
        **trainable(source, settings, config),
        args=config,
        train_dataset=rows.select(learnt),
        eval_dataset=rows.select(held_back) if held_back else None,
        callbacks=[TrainerCallback(eval_prefix="validation")],
    )
    train(trainer)


if __name__ == "__main__":
    main()
