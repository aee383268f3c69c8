"""The code that a reply continues. It often ends in a function that has no body yet."""

from __future__ import annotations

import ast
import re

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def body_indent(prefix: str) -> str:
    """How far the body of the prefix's last function is indented."""
    headers = re.findall(r"^([ \t]*)(?:async )?def .*\n(?:\s*\n)*([ \t]*)", f"{prefix.rstrip()}\n", re.MULTILINE)
    outer, inner = headers[-1] if headers else ("", "")
    return str(inner if len(inner) > len(outer) and len(inner) <= len(outer) + 4 else f"{outer}    ")


def completed(prefix: str) -> str:
    """The prefix as a program of its own."""
    try:
        ast.parse(prefix)
    except SyntaxError:
        return f"{prefix.rstrip()}\n{body_indent(prefix)}pass\n"
    return prefix


def unfinished_names(prefix: ast.Module) -> list[str]:
    """The functions and classes that the prefix leaves for the reply to write."""
    return [node.name for node in prefix.body if isinstance(node, DEFINITIONS) and _is_unfinished(node)]


def class_names(prefix: str) -> set[str]:
    return {node.name for node in ast.parse(completed(prefix)).body if isinstance(node, ast.ClassDef)}


def _is_unfinished(node: ast.AST) -> bool:
    if isinstance(node, ast.ClassDef):
        return any(_is_unfinished(member) for member in node.body)
    return isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and all(map(_is_placeholder, node.body))


def _is_placeholder(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return "NotImplementedError" in ast.dump(node)
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, (ast.Pass, ast.Import, ast.ImportFrom))
