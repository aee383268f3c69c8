"""Looks for signs that a class executes what the policy writes."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tuneplane._sources.execution import execution_in
from tuneplane._sources.source import Json

#: Several of reasoning-gym's scorers run the answer as Python.
_EXECUTORS = re.compile(r"(asteval|IPython|reasoning_gym)\..+|(.+\.)?(PyExecutor|execute_code)")
_PROGRAM_ARGUMENTS = {"code", "script", "source_code", "python_code"}
_NOT_SERVED = re.compile(r"(tests?|examples?|docs)/|client\.py$")


def sign_of_execution(folder: Path, hosted: type, tools: list[Json]) -> str | None:
    """A clause that says what was found."""
    for label, file in [*_own_files(folder), *_inherited_files(hosted)]:
        if found := execution_in(file, _EXECUTORS):
            return f"{label}:{found}"
    # The executor may lie in a package that the class depends on.
    for tool in tools:
        for name, schema in tool["input_schema"].get("properties", {}).items():
            if name in _PROGRAM_ARGUMENTS and "string" in str(schema) and "enum" not in schema:
                return f'the tool {tool["name"]} takes "{name}"'
    return None


def _own_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(folder.rglob("*.py")):
        path = file.relative_to(folder).as_posix()
        if not _NOT_SERVED.match(path):
            yield path, file


def _inherited_files(hosted: type) -> Iterator[tuple[str, Path]]:
    """The class, or a base of it, may come from another package. OpenEnv's own bases execute nothing unasked."""
    for base in hosted.__mro__:
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file and base.__module__.partition(".")[0] not in ("openenv", "abc", "typing"):
            yield base.__module__, Path(file)
