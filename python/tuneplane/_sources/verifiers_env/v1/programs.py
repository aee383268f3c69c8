"""How the programs of a v1 rollout start. verifiers would install each with uv, from an index, in every worker."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import sys
import traceback
import types
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import tomllib
from verifiers.v1.harnesses.utils.launch import CHAT_PROGRAM_SOURCE
from verifiers.v1.runtimes import ProgramResult
from verifiers.v1.runtimes.subprocess import SubprocessRuntime

from tuneplane._sources.source import Refused
from tuneplane._sources.verifiers_env import failures

_SCRIPT_METADATA = re.compile(r"^# /// script\n(.*?)^# ///$", re.DOTALL | re.MULTILINE)
_TOOL_SERVER = f"{__package__}.tool_server"
_run_background = SubprocessRuntime.run_background

_chat = types.ModuleType("chat_program")
exec(compile(CHAT_PROGRAM_SOURCE, "<the chat program of verifiers>", "exec"), vars(_chat))
_parse_args, _client_class = _chat.parse_args, _chat.AsyncOpenAI


def install() -> None:
    SubprocessRuntime.prepare_uv_script = _prepare_script
    SubprocessRuntime.run_program = _run_program
    SubprocessRuntime.run_background = _run_watched
    # The programs reach each other on the loopback, also where the machine has a proxy.
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1", "localhost"]))


def note_tool_outages() -> None:
    file = _outages_file()
    if file.exists():
        failures.note(ConnectionError(f"A tool could not reach what it needs:\n{file.read_text()}"))
        file.unlink()


async def _prepare_script(runtime: Any, script: str | bytes, env: Any = None, *, activate: bool = True) -> list[str]:
    """A script runs with the locked packages."""
    text = script if isinstance(script, str) else script.decode()
    if missing := _missing_packages(text):
        raise failures.note(Refused(f'One of its scripts needs {missing}. List that in "source.requirements".'))
    path = _path_of(text)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_text(text)
        draft.replace(path)
    return [sys.executable, str(path)]


async def _run_program(runtime: Any, argv: list[str], env: dict[str, str]) -> Any:
    """The plain chat loop runs in this process, which saves a second or two at every turn of a dialogue."""
    if argv[1:2] != [str(_path_of(CHAT_PROGRAM_SOURCE))] or "--bash" in argv:
        return await runtime.run(argv, env)
    arguments = _chat_arguments(argv[1:])
    if arguments.initial_messages_file:
        arguments.initial_messages_file = str(runtime.workdir / arguments.initial_messages_file)
    async with contextlib.AsyncExitStack() as stack:

        def open_client(**options: Any) -> Any:
            client = _client_class(**options)
            stack.push_async_callback(client.close)
            return client

        vars(_chat).update(parse_args=lambda: arguments, AsyncOpenAI=open_client)
        try:
            await _chat.main()
        except (Exception, SystemExit):
            return ProgramResult(exit_code=1, stdout="", stderr=traceback.format_exc())
    return ProgramResult(exit_code=0, stdout="", stderr="")


async def _run_watched(runtime: Any, argv: list[str], env: dict[str, str], log: str) -> None:
    if "VF_CONFIG" in env and argv[:2] == [sys.executable, "-m"]:
        argv = [*argv[:2], _TOOL_SERVER, str(_outages_file()), *argv[2:]]
    await _run_background(runtime, argv, env, log)


def _chat_arguments(argv: list[str]) -> Any:
    own, sys.argv = sys.argv, argv
    try:
        return _parse_args()
    finally:
        sys.argv = own


@functools.cache
def _missing_packages(script: str) -> str:
    block = _SCRIPT_METADATA.search(script)
    metadata = tomllib.loads(re.sub(r"^# ?", "", block[1], flags=re.MULTILINE)) if block else {}
    missing = []
    for requirement in metadata.get("dependencies", []):
        try:
            version(re.split(r"[^\w.-]", requirement)[0])
        except PackageNotFoundError:
            missing.append(requirement)
    return ", ".join(missing)


def _path_of(script: str) -> Path:
    return Path(SubprocessRuntime.scripts_dir, f"{hashlib.sha256(script.encode()).hexdigest()}.py")


def _outages_file() -> Path:
    return Path.home() / f".tool-outages-{os.getpid()}"
