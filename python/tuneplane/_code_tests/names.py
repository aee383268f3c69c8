"""What a program's text says about the names that it uses."""

from __future__ import annotations

import ast
import builtins
import symtable
from collections.abc import Iterator


def names_used(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def globals_read(source: str) -> set[str]:
    top = symtable.symtable(source, "tests", "exec")
    symbols = ((table, symbol) for table in _tables_in(top) for symbol in table.get_symbols())
    return {one.get_name() for table, one in symbols if one.is_referenced() and (table is top or one.is_global())}


def undefined_names(*sources: str) -> set[str]:
    """The globals that these programs read, and that neither they nor Python define."""
    read: set[str] = set()
    defined = set(vars(builtins))
    for source in sources:
        top = symtable.symtable(source, "tests", "exec")
        for table in _tables_in(top):
            for symbol in table.get_symbols():
                if table is top or symbol.is_global():
                    (defined if symbol.is_assigned() or symbol.is_imported() else read).add(symbol.get_name())
    return {name for name in read - defined if not name.startswith("__")}


def imports_in(*trees: ast.AST) -> Iterator[ast.stmt]:
    """Those under a `try` or an `if` are left out, since they may be meant to fail."""
    for tree in trees:
        if isinstance(tree, (ast.Import, ast.ImportFrom)):
            yield tree
        elif not isinstance(tree, (ast.Try, ast.If, ast.expr)):
            yield from imports_in(*ast.iter_child_nodes(tree))


def _tables_in(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables_in(child)
