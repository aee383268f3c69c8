from __future__ import annotations

from typing import Any

import datasets
import trl

from tuneplane._methods.from_dataset import learn, require_columns
from tuneplane._methods.rows import load_rows, split_rows
from tuneplane._methods.settings import read_settings
from tuneplane._methods.training import trainer_config


def unpaired(rows: Any) -> Any:
    """Each pair as two labelled rows. TRL would do it too, but the type that it infers alters tool calls."""
    if rows is None or not {"prompt", "chosen", "rejected"} <= set(rows.column_names):
        return rows
    sides = []
    for kept, other, label in (("chosen", "rejected", True), ("rejected", "chosen", False)):
        unused = [name for name in (other, "completion", "label") if name in rows.column_names]
        side = rows.remove_columns(unused).rename_column(kept, "completion")
        sides.append(side.add_column("label", [label] * len(side)))
    return datasets.interleave_datasets(sides) if sides[0].features == sides[1].features else rows


def main() -> None:
    settings = read_settings()
    config = trainer_config(trl.KTOConfig, settings)
    rows = load_rows(settings)
    require_columns(rows, "kto", ["prompt", "completion", "label"], ["chosen", "rejected"])
    if "chosen" not in rows.column_names and not set(rows.unique("label")) <= {True, False}:
        raise SystemExit('error: some rows have a "label" that is neither true nor false. Correct them.')
    parts = split_rows(rows, settings.get("validation") or 0, config.seed)
    learn(trl.KTOTrainer, settings, config, *map(unpaired, parts))


if __name__ == "__main__":
    main()
