"""Looks for signs that a class executes what the policy writes. It errs towards finding one."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tuneplane._sources.source import Json

#: Each is a function, or a module with all that is in it, that runs text as a program.
_EXECUTORS = re.compile(
    r"(builtins\.)?(exec|eval)$|os\.(system|popen|exec\w+|spawn\w+|posix_spawnp?)$|asyncio\.create_subprocess_\w+$"
    r"|(subprocess|code|runpy|pty|pexpect|smolagents|asteval|RestrictedPython|IPython|jupyter_client|reasoning_gym)\b"
    r"|.*\b(local_python_executor|PyExecutor|execute_code|sympify|parse_expr)\b"
)
_PROGRAM_ARGUMENTS = {"code", "script", "source_code", "python_code"}
_NOT_SERVED = re.compile(r"(tests?|examples?|docs)/|client\.py$")


def sign_of_execution(folder: Path, hosted: type, tools: list[Json]) -> str | None:
    """A clause that says what was found."""
    for label, file in [*_own_files(folder), *_inherited_files(hosted)]:
        for line, name in _names_used(file):
            if _EXECUTORS.match(name):
                return f"{label}, line {line}, uses {name}"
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


def _names_used(file: Path) -> Iterator[tuple[int, str]]:
    """What it imports, and what it calls, with the names that its imports stand for."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        # What cannot be parsed cannot be imported either.
        return
    modules = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                modules[alias.asname or alias.name] = alias.name
                yield node.lineno, alias.name
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.lineno, f"{'.' * node.level}{node.module}.{alias.name}") for alias in node.names)
    for node in nodes:
        if isinstance(node, ast.Name) and node.id in ("exec", "eval") and isinstance(node.ctx, ast.Load):
            yield node.lineno, node.id
        elif isinstance(node, ast.Attribute):
            owner = modules.get(node.value.id, "") if isinstance(node.value, ast.Name) else ""
            yield node.lineno, f"{owner}.{node.attr}"
