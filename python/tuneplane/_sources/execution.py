"""Looks through a source's code for anything that could execute what the policy writes.

It cannot tell whose text is run, so it errs towards the sandbox.
"""

from __future__ import annotations

import ast
import re
from pathlib import Path

_EXECUTING = re.compile(
    r"""(builtins\.)?(eval|exec)
    | (subprocess|runpy|pty|pexpect|smolagents|jupyter_client|RestrictedPython)\..+
    | os\.(system|popen|exec[lv]\w*|spawn\w+|posix_spawnp?)
    | asyncio\.(subprocess\.)?create_subprocess_\w+
    | code\.Interactive\w+
    | sympy\..+  # Most of its functions evaluate a text that they are given.""",
    re.VERBOSE,
)


def execution_in(file: Path, framework_executors: re.Pattern[str]) -> str | None:
    """The first such place, as in "12 uses eval". The pattern matches the dotted names that one framework adds."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:
        # It cannot be imported either, so it is a template or a task's data.
        return None
    imported = _imported_names(tree)
    for node in ast.walk(tree):
        if isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
            first, dot, rest = ast.unparse(node).partition(".")
            name = imported.get(first, first) + dot + rest
            if _EXECUTING.fullmatch(name) or framework_executors.fullmatch(name):
                return f"{node.lineno} uses {name}"
    return None


def _imported_names(tree: ast.AST) -> dict[str, str]:
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update({alias.asname: alias.name for alias in node.names if alias.asname})
        elif isinstance(node, ast.ImportFrom):
            names.update({alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names})
    return names
