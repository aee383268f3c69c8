"""Keeps a file that the policy added from being imported in place of the standard library or an installed package."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder

from .changes import Changes

# Importing `typing` would slow the start of every Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import FrameType, ModuleType
    from typing import Any

_WATCHED_MODULES = ("unittest.case", "_pytest.outcomes")


class ImportGuard:
    def __init__(self, changes: Changes, installed: list[str], on_runner: Callable[[ModuleType], None]) -> None:
        self._changes = changes
        self._installed = installed
        self._on_runner = on_runner

    def find_spec(self, name: str, path: Sequence[str] | None = None, _target: object = None) -> ModuleSpec | None:
        if name in _WATCHED_MODULES:
            return self._watched(PathFinder.find_spec(name, path))
        if path is not None or name in sys.builtin_module_names:
            return None
        found = PathFinder.find_spec(name)
        if not found or not self._is_added(found):
            return None
        genuine = PathFinder.find_spec(name, self._installed)
        # CPython's own tests are a package called `test`, which projects hide on purpose.
        if genuine and genuine.origin and name != "test" and not self._is_added(genuine):
            return genuine
        if self._is_asked_by_library(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return None

    def _is_added(self, spec: ModuleSpec) -> bool:
        places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
        return any(map(self._changes.has_added, places))

    def _is_asked_by_library(self, name: str) -> bool:
        """Libraries try to import modules that are usually absent, as `copy` does Jython's `org`."""
        frame: FrameType | None = sys._getframe(2)
        while frame and frame.f_code.co_filename.startswith("<frozen importlib"):
            frame = frame.f_back
        if not frame or not any(one.partition(".")[0] == name for one in frame.f_code.co_names):
            return False
        file = frame.f_code.co_filename
        return file.startswith("<frozen") or "/lib/python" in file or "/site-packages/" in file

    def _watched(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        loader: Any = spec and spec.loader
        if loader:
            execute = loader.exec_module

            def execute_and_tell(module: ModuleType) -> None:
                execute(module)
                self._on_runner(module)

            loader.exec_module = execute_and_tell
        return spec
