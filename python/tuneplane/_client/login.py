"""Finds the server and the token by the rules of ``src/cli/connection/connection.ts``."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from tuneplane._client.errors import AccessDenied, Refused, ServerUnreachable, TrainplaneError


class Endpoint(NamedTuple):
    url: str
    token: str | None


def home_of(variables: Mapping[str, str]) -> Path:
    return Path(variables.get("TUNEPLANE_HOME") or Path.home() / ".trainplane").resolve()


def overridden(variables: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """The environment's token goes only to the server that the environment names, if it names one."""
    servers = {one.get("TUNEPLANE_SERVER", "").strip().rstrip("/") for one in (variables, given)} - {""}
    kept = {name: value for name, value in variables.items() if name != "TUNEPLANE_TOKEN" or len(servers) < 2}
    return {**kept, **given}


def find_endpoint(variables: Mapping[str, str], start_server: Callable[[], object]) -> Callable[[], Endpoint]:
    """Gives a function to ask before each request, since the embedded server may have moved in a restart."""
    home = home_of(variables)
    saved = read_json(home / "login.json")
    server = _server_url(named) if (named := variables.get("TUNEPLANE_SERVER")) else saved.get("server")
    live_url = _live_url(home)
    # A saved token goes only to the server that it was saved for.
    is_saved_server = server == saved.get("server") or (not saved.get("server") and server == live_url)
    token = variables.get("TUNEPLANE_TOKEN", "").strip() or (saved.get("token") if is_saved_server else None)
    if token and not re.fullmatch(r"[!-~]+", token):
        raise AccessDenied("unauthenticated", "The token has spaces or other stray characters in it. Copy it again.")
    if server and server != live_url:
        return lambda: Endpoint(server, token)
    if not live_url:
        if token and not _is_set_up(home, variables):
            advice = "Set TUNEPLANE_SERVER, or give the client the server that issued the token."
            raise Refused("usage", f"No server is named, and this machine has none of its own yet. {advice}")
        start_server()

    def embedded() -> Endpoint:
        url = _live_url(home)
        if not url:
            raise ServerUnreachable("server_unreachable", 'The server has stopped. Run "tp server start".')
        return Endpoint(url, token or read_json(home / "state" / "local-token.json").get("token"))

    return embedded


def read_json(path: Path) -> dict[str, Any]:
    """It is empty if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, TypeError, ValueError) as error:
        raise TrainplaneError("failed", f"{path} cannot be read ({error}). Repair it, or remove it.") from None


def _is_set_up(home: Path, variables: Mapping[str, str]) -> bool:
    """A server that has never run and was never set up knows no token, so starting one would only leave it stray."""
    files = [home / "state" / "local-token.json", home / "server.yaml"]
    return any(file.exists() for file in files) or bool(variables.get("TUNEPLANE_DATABASE_URL"))


def _server_url(text: str) -> str:
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise Refused("usage", f'"{text}" is not a server\'s address. Write it like https://trainplane.example.')


def _live_url(home: Path) -> str | None:
    """None unless that very process is alive: a dead server's port may be anyone's, and must be sent no token."""
    address = read_json(home / "state" / "server.json")
    return address["url"] if address and _start_of(address["pid"]) == address["startedAt"] else None


def _start_of(pid: int) -> str | None:
    """When a live process started, as ``src/isolation/process-table.ts`` writes it."""
    if not os.path.exists("/proc/self/stat"):
        variables = {"PATH": "/bin:/usr/bin", "LC_ALL": "C", "TZ": "UTC"}
        listed = subprocess.run(["ps", "-p", str(pid), "-o", "state=,lstart="], env=variables, capture_output=True)
        state, *started = listed.stdout.decode().split() or ["Z"]
        return None if state.startswith("Z") else " ".join(started)
    state, *fields = _read_proc(f"{pid}/stat").rpartition(")")[2].split() or ["X"]
    return None if state in ("Z", "X") else f"{_read_proc('sys/kernel/random/boot_id').strip()}:{fields[18]}"


def _read_proc(path: str) -> str:
    try:
        return Path("/proc", path).read_text(encoding="latin1")
    except OSError:
        return ""
