"""Finds an environment's module. A folder is put on the path as it is, and a published package is installed."""

from __future__ import annotations

import importlib
import os
import re
import sys
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

import tomllib

from tuneplane._sources.source import Refused

_NOT_THE_ENVIRONMENT = {"setup", "conftest", "tests", "test", "scripts", "docs", "examples"}


@dataclass
class Package:
    module: str
    #: The folder that its files' names are relative to.
    root: Path
    python_files: list[Path]


def locate(declared: str) -> Package:
    return _in_folder(Path(declared).resolve()) if os.path.isdir(declared) else _installed(declared)


def _in_folder(folder: Path) -> Package:
    root = folder / "src" if (folder / "src").is_dir() else folder
    files = [file.relative_to(root) for file in sorted(root.rglob("*.py"))]
    project = folder / "pyproject.toml"
    name = tomllib.loads(project.read_text()).get("project", {}).get("name") if project.exists() else None
    if (root / "__init__.py").exists() and not (root / f"{_module_name(name or folder.name)}.py").exists():
        root, files = root.parent, [root.name / file for file in files]
    sys.path.insert(0, str(root))
    # A tool server is another Python process, which imports the package again.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(root), os.environ["PYTHONPATH"]])
    importlib.invalidate_caches()
    return _package_of(name or folder.name, root, files)


def _installed(requirement: str) -> Package:
    name = re.split(r"[^\w.-]", requirement)[0]
    installed = distribution(name)
    files = [Path(file) for file in installed.files or [] if file.suffix == ".py"]
    return _package_of(name, Path(str(installed.locate_file(""))), files)


def _package_of(name: str, root: Path, files: list[Path]) -> Package:
    """verifiers imports the module that has the project's name. Where there is only one module, its name is free."""
    files = [file for file in files if Path(file.parts[0]).stem not in _NOT_THE_ENVIRONMENT]
    modules = sorted({Path(file.parts[0]).stem for file in files})
    if _module_name(name) in modules:
        return Package(_module_name(name), root, files)
    if len(modules) == 1:
        return Package(modules[0], root, files)
    raise Refused(
        f'The package "{name}" has no module {_module_name(name)}, but has {", ".join(modules) or "no Python files"}. '
        "Give the project the name of the module that defines the environment."
    )


def _module_name(name: str) -> str:
    return re.sub(r"[-.]", "_", name).lower()
