"""The resources server that NeMo Gym starts for a ``nemo-gym`` environment.

It is not built on Gym's own base class, which can turn a failure into a 200 with reward 0. Every request gets a reply,
since Gym sends one again without end for as long as its connection drops.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tuneplane._gathering import GatheringEnvironment
from tuneplane.integrations.nemo_gym_sessions import Answer, Sessions

_COOKIE = "tuneplane_session"


def main(app_file: str) -> None:
    import yaml

    instance = yaml.safe_load(os.environ["NEMO_GYM_CONFIG_DICT"])[os.environ["NEMO_GYM_CONFIG_PATH"]]
    (settings,) = instance["resources_servers"].values()
    with contextlib.suppress(KeyboardInterrupt):
        ResourcesServer(Path(app_file).parent, settings["host"], settings["port"]).serve_forever()


class ResourcesServer(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, folder: Path, host: str, port: int) -> None:
        episodes = json.loads((folder / "episodes.json").read_text())
        self.sessions = Sessions(GatheringEnvironment(episodes["url"]), episodes["key"])
        # Each rollout under way holds a socket.
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        super().__init__((host, port), _Handler)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ResourcesServer

    def do_GET(self) -> None:
        self._send(Answer({"status": "ok"}))

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        cookies = dict(cookie.strip().partition("=")[::2] for cookie in self.headers.get("Cookie", "").split(";"))
        route, session_id = unquote(self.path[1:]), cookies.get(_COOKIE)
        try:
            if route == "aggregate_metrics" and session_id is None:
                answer = Answer(_aggregate(json.loads(raw)["verify_responses"]))
            else:
                answer = self.server.sessions.answer(route, _parse(raw), session_id)
        except Exception as error:
            answer = Answer({"detail": f"{type(error).__name__}: {error}"}, 500)
        self._send(answer)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """A line for each tool call would drown the job's log."""

    def _send(self, answer: Answer) -> None:
        is_text = isinstance(answer.body, str)
        payload = (answer.body if is_text else json.dumps(answer.body)).encode(errors="replace")
        self.send_response(answer.status)
        self.send_header("Content-Type", "text/plain; charset=utf-8" if is_text else "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.send_header("Episode-Done", json.dumps(answer.done))
        # On every reply: an agent may replace its cookies with those of the latest one.
        if answer.session_id:
            self.send_header("Set-Cookie", f"{_COOKIE}={answer.session_id}; Path=/")
        self.end_headers()
        self.wfile.write(payload)


def _parse(raw: bytes) -> Any:
    """Arguments that are not JSON go on as text, and the environment tells the model what is wrong with them."""
    try:
        return json.loads(raw or b"{}")
    except (ValueError, RecursionError):
        return raw.decode(errors="replace")


def _aggregate(results: list[dict[str, Any]]) -> Any:
    from nemo_gym.reward_profile import compute_aggregate_metrics

    return compute_aggregate_metrics(results).model_dump(mode="json")
