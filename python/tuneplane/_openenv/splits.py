"""Says which resets belong to which split."""

from __future__ import annotations

from typing import Any

#: Each split counts its seeds up from here. Both ranges fit the 31 bits that some generators take.
FIRST_SEED = {"train": 0, "eval": 1_000_000_000}

_OWN_NAMES = {"train": ["train"], "eval": ["test", "eval", "validation", "val", "dev"]}


def own_split(listed: list[Any], split: str) -> str | None:
    """Which of the environment's own splits is ours. Its names count before the types that OpenEnv guesses."""
    entries = [one if isinstance(one, dict) else {"name": str(one)} for one in listed]
    for key, wanted in [("name", _OWN_NAMES[split]), ("type", ["train" if split == "train" else "test"])]:
        for word in wanted:
            for entry in entries:
                if entry.get(key) == word:
                    return str(entry["name"])
    return None
