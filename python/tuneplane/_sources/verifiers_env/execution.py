"""Finds where an environment's own code could execute what the policy writes. It does not look into dependencies."""

from __future__ import annotations

import re

from tuneplane._sources.execution import execution_in
from tuneplane._sources.verifiers_env.package import Package

_RUNTIMES = re.compile(r"(.+\.)?runtime\.(run\w*|open_process)")


def find_execution(package: Package) -> str | None:
    """The first such place, as in "my_env.py:12 uses eval"."""
    for file in package.python_files:
        if found := execution_in(package.root / file, _RUNTIMES):
            return f"{file}:{found}"
    return None
