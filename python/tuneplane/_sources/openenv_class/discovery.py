"""Finds a folder's environment class. ``openenv.yaml`` names only the app that serves it."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from tuneplane._sources.openenv_class.core import (
    Action,
    CallToolAction,
    Environment,
    HTTPEnvServer,
    MCPEnvironment,
    Observation,
)
from tuneplane._sources.source import Refused

_USUAL_APP = "server.app"
#: OpenEnv's repository keeps its environments in this package, and some import themselves through it.
_REPOSITORY_PACKAGE = "envs"
_NAME_IT = 'Name the class in environment.yaml, as in "entry: server.game:Game" under "source".'


@dataclass(frozen=True)
class HostedClass:
    create: Callable[[], Any]
    action: Any
    #: What its app says that a step answers with.
    observation: Any = None


def find_class(folder: Path, entry: str | None) -> HostedClass:
    _make_importable(folder)
    started_in = os.getcwd()
    # Its own server starts in the folder, so its modules may open files by relative paths.
    os.chdir(folder)
    try:
        return _named(folder, entry) if entry else _served(folder)
    finally:
        os.chdir(started_in)


def _make_importable(folder: Path) -> None:
    root = Path.cwd()
    places = [folder, folder / "src", folder.parent, folder.parent.parent]
    sys.path[:0] = [str(place) for place in places if place.is_dir() and place.is_relative_to(root)]
    if not any((place / _REPOSITORY_PACKAGE).is_dir() for place in places if place.is_relative_to(root)):
        package = sys.modules[_REPOSITORY_PACKAGE] = ModuleType(_REPOSITORY_PACKAGE)
        package.__path__ = [str(folder.parent)]


def _served(folder: Path) -> HostedClass:
    module = _app_module(folder)
    found: list[HostedClass] = []
    construct = HTTPEnvServer.__init__

    def record(server: Any, *arguments: Any, **options: Any) -> None:
        construct(server, *arguments, **options)
        found.append(HostedClass(server._env_factory, server.action_cls, server.observation_cls))

    HTTPEnvServer.__init__ = record
    try:
        _import(folder, module, "the app")
    finally:
        HTTPEnvServer.__init__ = construct
    # A module that fails under one name is imported again under another, and so may record its class twice.
    names = {getattr(one.create, "__qualname__", None) for one in found}
    if len(names) != 1:
        served = "several environments" if found else "no environment when it is imported"
        raise Refused(f"The app in {module} serves {served}. {_NAME_IT}")
    return found[-1]


def _app_module(folder: Path) -> str:
    manifest = folder / "openenv.yaml"
    described = yaml.safe_load(manifest.read_bytes()) if manifest.exists() else None
    app = described.get("app") if isinstance(described, dict) else None
    return str(app).partition(":")[0] if app else _USUAL_APP


def _named(folder: Path, entry: str) -> HostedClass:
    module, _, name = entry.partition(":")
    named = getattr(_import(folder, module, '"source.entry"'), name, None)
    if not (isinstance(named, type) and issubclass(named, Environment)):
        raise Refused(f'{module} has no subclass of OpenEnv\'s Environment named {name}. Correct "source.entry".')
    action = CallToolAction if issubclass(named, MCPEnvironment) else _declared(named, Action)
    if action is None:
        try:
            action = _served(folder).action
        except Refused:
            advice = 'Annotate its step, as in "def step(self, action: Move)".'
            raise Refused(f"Neither {name} nor an app says what its action is. {advice}") from None
    return HostedClass(named, action, _declared(named, Observation))


def _declared(named: Any, base_model: type) -> Any:
    """The subclass of ``base_model`` that the class's annotations name, if any."""
    candidates = [one for base in getattr(named, "__orig_bases__", ()) for one in typing.get_args(base)]
    for step in (named.step, named.step_async):
        # An annotation may name what is imported only for type checkers.
        with contextlib.suppress(NameError):
            candidates += typing.get_type_hints(step).values()
    return next((one for one in candidates if isinstance(one, type) and base_model in one.__mro__[1:]), None)


def _import(folder: Path, module: str, named_by: str) -> ModuleType:
    """Some folders are written to be run from within, as their image does, and others to be imported as a package."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if _is_missing(error, module):
            advice = _NAME_IT if named_by == "the app" else "Correct it."
            raise Refused(f"{folder.name} has no module {module}, where {named_by} should be. {advice}") from None
        from_within = error
    try:
        return importlib.import_module(f"{folder.name}.{module}")
    except ImportError:
        if "relative import" in str(from_within):
            raise
    raise from_within


def _is_missing(error: ImportError, module: str) -> bool:
    return isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
