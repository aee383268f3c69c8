from __future__ import annotations

import trl

from tuneplane._methods.from_dataset import learn, require_columns
from tuneplane._methods.rows import load_rows, split_rows
from tuneplane._methods.settings import read_settings
from tuneplane._methods.training import trainer_config


def main() -> None:
    settings = read_settings()
    config = trainer_config(trl.DPOConfig, settings)
    rows = load_rows(settings)
    require_columns(rows, "dpo", ["chosen", "rejected"])
    learn(trl.DPOTrainer, settings, config, *split_rows(rows, settings.get("validation") or 0, config.seed))


if __name__ == "__main__":
    main()
