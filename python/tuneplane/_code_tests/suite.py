"""A task's tests: which of their names come from the reply, and how they are run."""

from __future__ import annotations

import ast
import builtins
import contextlib
import importlib
import importlib.util
import linecache
import sys
from collections.abc import Iterator
from types import CoroutineType, FunctionType, ModuleType
from typing import Any, Callable

from .codec import SHARED_MODULE
from .names import globals_read, imports_in, names_used, undefined_names
from .prefix import completed, unfinished_names


class BrokenTests(Exception):
    """The tests could pass no reply, or would pass any."""


class Suite:
    def __init__(self, task: dict[str, Any], from_reply: Callable[[str], Any]) -> None:
        self.prefix: str = task["prefix"]
        sources = {"prefix": completed(self.prefix), "tests": task["tests"]}
        self._prefix, self._tests = (_parse(source, name) for name, source in sources.items())
        self._read_by_tests = globals_read(sources["tests"])
        self._entry_points: list[str] = task["entry_points"] or unfinished_names(self._prefix)
        # An entry point may be an expression, such as `Solution().twoSum`.
        self._entries = {name for entry in self._entry_points for name in names_used(ast.parse(entry))}

        sys.modules["solution"] = _module_of(from_reply)
        imported = {name for node in imports_in(self._prefix, self._tests) for name in _names_from(node)}
        undefined = undefined_names(*sources.values()) - imported - self._entries
        # Tests often count on the solution's `import math`. The reply must not get to say what `math.isclose` is.
        modules = {name: importlib.import_module(name) for name in undefined if self._is_module(name)}
        undefined -= set(modules)
        if task["entry_points"] and undefined:
            raise BrokenTests(
                f"The tests use {', '.join(sorted(undefined))}, which neither they nor the prefix define. "
                "Give the task a prefix that does, or list what the reply must define in its entry_point."
            )
        self.wanted = self._entries | undefined | set(_taken_from_solution(self._tests))
        #: What the prefix has defined. The reply may return instances of these classes, and of no class of the tests.
        self.shared: dict[str, Any] = {}
        scope = _Builtins(self._entries | undefined, from_reply)
        self.namespace: dict[str, Any] = {"__name__": SHARED_MODULE, "__builtins__": scope, **modules}

    def run(self) -> None:
        exec(compile(self._prefix, "prefix", "exec", dont_inherit=True), self.namespace)
        for name in self._entries:
            self.namespace.pop(name, None)
        self.shared.update(self.namespace)
        if "unittest" in sys.modules:
            # It would look for the cases in the wrong module. They are run below.
            vars(sys.modules["unittest"])["main"] = lambda *_positional, **_named: None
        try:
            exec(compile(self._tests, "tests", "exec", dont_inherit=True), self.namespace)
        except SystemExit as request:
            if request.code:
                raise
        # They are listed first, so that one that cannot be run is found before the reply's code has started.
        for case in list(self._cases()):
            if isinstance(result := case(), CoroutineType):
                importlib.import_module("asyncio").run(result)

    def _cases(self) -> Iterator[Callable[[], object]]:
        """What the tests define and leave to a runner: HumanEval's `check`, and the cases of pytest and unittest."""
        used = self._read_by_tests
        for name, value in self.namespace.items():
            if not isinstance(value, (type, FunctionType)) or value.__module__ != SHARED_MODULE:
                continue
            if isinstance(value, type):
                yield from _cases_of_class(value)
            elif name == "check" and name not in used:
                yield self._checking(value)
            elif name.startswith("test") and name not in used:
                yield _without_parameters(value, 0)

    def _checking(self, check: FunctionType) -> Callable[[], object]:
        if check.__code__.co_argcount == 0:
            return check
        if not self._entry_points:
            raise BrokenTests("The tests define check(candidate), and the task has no entry_point to call it with.")
        return lambda: check(eval(self._entry_points[-1], self.namespace))

    def _is_module(self, name: str) -> bool:
        owners = (node.value for node in ast.walk(self._tests) if isinstance(node, ast.Attribute))
        is_owner = any(isinstance(owner, ast.Name) and owner.id == name for owner in owners)
        return is_owner and name != "solution" and importlib.util.find_spec(name) is not None


class _Builtins(dict[str, Any]):
    """Python looks here last, so a name comes from the reply only if nothing of the task's has it."""

    def __init__(self, wanted: set[str], from_reply: Callable[[str], Any]) -> None:
        super().__init__({name: value for name, value in vars(builtins).items() if name not in wanted})
        self._wanted = wanted
        self._from_reply = from_reply

    def __missing__(self, name: str) -> Any:
        if name not in self._wanted:
            raise KeyError(name)
        return self.setdefault(name, self._from_reply(name))


def _parse(source: str, name: str) -> ast.Module:
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    return ast.parse(source, name)


def _module_of(from_reply: Callable[[str], Any]) -> ModuleType:
    def attribute(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return from_reply(name)

    module = ModuleType("solution")
    vars(module).update(__getattr__=attribute, __all__=[])
    return module


def _taken_from_solution(tests: ast.Module) -> Iterator[str]:
    for node in ast.walk(tests):
        if isinstance(node, ast.ImportFrom) and node.module == "solution":
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "solution":
            yield node.attr


def _names_from(statement: ast.stmt) -> list[str]:
    """Imports are tried before the reply's code runs, so that a missing package is never taken for its failure."""
    names: dict[str, Any] = {}
    if getattr(statement, "module", None) != "solution":
        exec(compile(ast.Module([statement], []), "tests", "exec"), {}, names)
    return list(names)


def _cases_of_class(kind: type) -> Iterator[Callable[[], object]]:
    unittest = sys.modules.get("unittest")
    if unittest and issubclass(kind, unittest.TestCase):
        yield lambda: _run_unittest(unittest, kind)
    elif kind.__name__.startswith("Test"):
        for name in dir(kind):
            if name.startswith("test") and isinstance(method := getattr(kind, name), FunctionType):
                yield _bound(kind, _without_parameters(method, 1))


def _bound(kind: type, method: FunctionType) -> Callable[[], object]:
    def case() -> object:
        instance = kind()
        with contextlib.suppress(AttributeError):
            instance.setup_method()
        return method(instance)

    return case


def _run_unittest(unittest: ModuleType, kind: type) -> None:
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(kind).run(result)
    if not result.wasSuccessful():
        raise AssertionError("".join(report for _, report in [*result.errors, *result.failures][:1]))


def _without_parameters(test: FunctionType, allowed: int) -> FunctionType:
    if test.__code__.co_argcount - len(test.__defaults__ or ()) > allowed:
        raise BrokenTests(f"{test.__name__} takes fixtures or parameters, which need pytest. Run it in a workspace.")
    return test
