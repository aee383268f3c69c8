"""Runs ``tp``. It alone packages an experiment, so the rules about what may be sent have one implementation."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tuneplane._client.errors import ProgramNotFound, TrainplaneError, TrainplaneWarning, error_in
from tuneplane._client.login import home_of, read_json

_ADVICE = (
    'Run "tp status" once in a terminal, with the same TUNEPLANE_HOME, and tp records where it is. '
    'Or pass Client(tp=["/path/to/node", "/path/to/bin/tp"]).'
)


def run_tp(
    command: Sequence[str] | None,
    words: Sequence[str],
    variables: Mapping[str, str],
    cwd: Path | None = None,
    stdin: str = "",
) -> Any:
    """Gives what it prints under ``--json``, and raises its error."""
    command = command or _find_tp(variables)
    if cwd and not cwd.is_dir():
        raise TrainplaneError("not_found", f"The project {cwd} is not a folder. Give the one with tuneplane.yaml.")
    try:
        ended = subprocess.run(
            [*command, words[0], "--json", *words[1:]],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=cwd,
            env={**variables, "PATH": _path_with_this_python(variables)},
        )
    except OSError as error:
        raise ProgramNotFound("tp_not_found", f"{command[0]} does not start ({error.strerror}). {_ADVICE}") from None
    for warning in re.split(r"(?m)^warning: ", ended.stderr)[1:]:
        _warn(warning.strip())
    reply = None
    with contextlib.suppress(ValueError):
        reply = json.loads(ended.stdout)
    if reply is not None and ended.returncode == 0:
        return reply
    said = (ended.stderr or ended.stdout).strip()[-1000:]
    silent = f"{command[-1]} exited with {ended.returncode}, and gave no answer ({said})."
    # These are the codes of a launcher that could not start Node.
    if ended.returncode in (126, 127):
        raise ProgramNotFound("tp_not_found", f"{silent} {_ADVICE}")
    doubt = "If it was submitting, the run may exist. Look in runs() before you submit again."
    raise error_in(reply, is_refusal=ended.returncode == 2) or TrainplaneError("failed", f"{silent} {doubt}")


def warn_of_other_python(variables: Mapping[str, str]) -> None:
    found = shutil.which("python3", path=_path_with_this_python(variables))
    own = Path(sys.executable)
    if found and not (Path(found).parent == own.parent and own.samefile(found)):
        _warn(f"A script's job runs with {found}, since {own} is not its folder's python3. Use a virtual environment.")


def _find_tp(variables: Mapping[str, str]) -> list[str]:
    """The record comes first, since a notebook's PATH often lacks Node, or has another program of that name."""
    with contextlib.suppress(TrainplaneError):
        recorded: list[str] = read_json(home_of(variables) / "tp.json").get("command", [])
        if recorded and all(map(os.path.isfile, recorded)):
            return recorded
    if found := shutil.which("tp", path=variables.get("PATH")):
        return [os.path.abspath(found)]
    raise ProgramNotFound("tp_not_found", f"This needs the tp program, which is not on PATH. {_ADVICE}")


def _path_with_this_python(variables: Mapping[str, str]) -> str:
    """``tp`` gives a job the python3 on PATH, and the environment of a notebook's kernel is often not on it."""
    return os.pathsep.join(filter(None, [os.path.dirname(sys.executable), variables.get("PATH"), os.defpath]))


def _warn(message: str) -> None:
    """The warning names the caller's line, and not one of this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("tuneplane."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TrainplaneWarning, stacklevel=level)
