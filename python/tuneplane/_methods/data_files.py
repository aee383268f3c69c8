"""Chooses the files that a method learns from. Admission chooses the same ones, in src/recipes/trl/data-files.ts."""

from __future__ import annotations

import re
from pathlib import Path

_READERS = {".jsonl": "json", ".json": "json", ".parquet": "parquet", ".csv": "csv", ".arrow": "arrow"}
_BESIDE_ARROW = re.compile(r"state\.json|dataset_info\.json|dataset_dict\.json|cache-.*\.arrow")
_HELD_APART = ("test", "eval", "val", "dev.")


def chosen_files(roots: list[Path], given: str | None) -> tuple[str, list[Path]]:
    """The name of the reader in ``datasets``, and the files under these folders that the pattern ``given`` chooses."""
    pattern = given or "**/*"
    matched = {path: path.relative_to(root) for root in roots for path in sorted(root.glob(pattern)) if path.is_file()}
    readers = {path: _READERS.get(Path(path.name.removesuffix(".gz")).suffix) for path in matched}
    has_arrow = "arrow" in readers.values()
    rows = [path for path in matched if readers[path] and not (has_arrow and _BESIDE_ARROW.fullmatch(path.name))]
    files = [path for path in rows if readers[path] != "arrow"] or rows
    if len({readers[path] for path in files}) != 1:
        found = ", ".join(path.name for path in matched) or "nothing"
        raise SystemExit(
            f'error: data_files is "{pattern}", which matches {found}. '
            "Set it in config.yaml to match JSON Lines, JSON, Parquet, Arrow or CSV files, all of one format."
        )
    reader = str(readers[files[0]])
    for path in [] if given else files:
        # save_to_disk names a split by its folder.
        names = [path.name, f"{matched[path].parent.name}."] if reader == "arrow" else [path.name]
        if any(name.lower().startswith(_HELD_APART) for name in names):
            raise SystemExit(
                f'error: {path} may not be meant for training. Say which files are, as in "data_files: train*".'
            )
    if len(files) < len(rows):
        print(f"warning: the Arrow files are not read, as there is {files[0].name}. To read them, set data_files.")
    return reader, files
