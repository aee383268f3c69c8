import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import tuneplane
from scripted_server import Reply, Request, ScriptedServer
from tuneplane.client import Client, ServerUnreachable, TrainplaneError, WaitTimeout


@pytest.fixture
def client(server: ScriptedServer, tmp_path: Path) -> Client:
    return Client(server.url, "token", home=tmp_path)


def test_runs_are_read_past_a_page_and_past_a_reply_that_is_cut_off(server: ScriptedServer, client: Client) -> None:
    def page(request: Request) -> Reply:
        query = {key: int(value[0]) for key, value in parse_qs(urlsplit(request.path).query).items() if key != "all"}
        newest = query.get("before", 1201) - 1
        runs = [{"run_id": str(at), "environments": []} for at in range(newest, max(0, newest - query["limit"]), -1)]
        return Reply(runs, missing_bytes=len(server.requests) == 2)

    server.script = page
    assert [int(run["run_id"]) for run in client.runs()] == list(range(1200, 0, -1))
    assert len(client.runs(limit=501)) == 501


def test_another_programs_answer_fails_at_once_until_the_server_has_answered(
    server: ScriptedServer, client: Client
) -> None:
    server.script = lambda _: Reply(b"<html>", 502)
    with pytest.raises(ServerUnreachable, match=r"A proxy in front of .* cannot reach Trainplane"):
        client.runs()
    with pytest.raises(ServerUnreachable):
        client.wait("run-a")
    assert len(server.requests) == 2
    ended = Reply({"state": "succeeded", "follow_up_run_ids": ["run-b"]})
    server.script = lambda request: ended if request.path.endswith("run-a") else Reply(b"<html>", 502)
    with pytest.raises(WaitTimeout, match="while the server was away"):
        client.wait("run-a", timeout=0.1)


@pytest.mark.parametrize(
    ("reply", "code", "message"),
    [
        (Reply(b"<html>", 413), "too_large", "client_max_body_size"),
        (Reply({"error": {"code": 401, "message": "No."}}, 401), "forbidden", "A proxy in front of"),
        (Reply(b"", 302), "failed", "redirects to"),
        (Reply(b"The plain HTTP request was sent to HTTPS port", 400), "failed", "Write https://127.0.0.1"),
        (Reply(b"<html>", 504), "server_unreachable", "proxy_read_timeout"),
        (Reply(b"<html>", 404), "server_unreachable", "something else answered, with HTTP 404"),
        (
            Reply({"error": {"code": "unauthenticated", "message": 'Run "tp login".'}}, 401),
            "unauthenticated",
            "tp login --server http://127.0.0.1",
        ),
    ],
)
def test_a_failure_names_its_cause(
    server: ScriptedServer, client: Client, reply: Reply, code: str, message: str
) -> None:
    server.script = lambda _: reply
    with pytest.raises(TrainplaneError, match=message) as raised:
        client.runs()
    assert raised.value.code == code


def test_a_wait_gives_up_soon_on_a_repeated_failure(
    server: ScriptedServer, client: Client, monkeypatch: pytest.MonkeyPatch
) -> None:
    # Each request takes ten seconds by this clock.
    monkeypatch.setattr("time.monotonic", lambda: 10.0 * len(server.requests))
    monkeypatch.setattr("time.sleep", lambda _: None)
    broken = Reply({"error": {"code": "internal", "message": "It broke."}}, 500)
    server.script = lambda _: broken if len(server.requests) > 1 else Reply({"state": "running"})
    with pytest.raises(TrainplaneError, match="It broke"):
        client.wait("run-a")
    assert len(server.requests) == 6


@pytest.mark.parametrize(("is_named", "expected"), [(True, "secret"), (False, None)])
def test_the_environments_token_goes_only_to_the_environments_server(
    server: ScriptedServer, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, is_named: bool, expected: object
) -> None:
    monkeypatch.setenv("TUNEPLANE_SERVER", f"{server.url}/" if is_named else "https://team.example")
    monkeypatch.setenv("TUNEPLANE_TOKEN", "secret")
    tp = [sys.executable, "-c", "import json, os; print(json.dumps({'token': os.getenv('TUNEPLANE_TOKEN')}))"]
    client = Client(server.url, home=tmp_path, tp=tp)
    client.run("a")
    assert server.requests[0].headers["authorization"] == (expected and f"Bearer {expected}")
    assert dict(client.rollout()) == {"token": expected}


@pytest.mark.parametrize(("exit_code", "message"), [(1, r"the run may exist.*\[failed\]"), (127, "tp_not_found")])
def test_a_crash_of_tp_is_told_from_its_absence(tmp_path: Path, exit_code: int, message: str) -> None:
    with pytest.raises(TrainplaneError, match=message):
        Client(home=tmp_path, tp=["sh", "-c", f"exit {exit_code}"]).rollout()


def test_the_servers_own_failure_is_no_refusal(server: ScriptedServer, client: Client) -> None:
    server.script = lambda _: Reply({"error": {"code": "internal", "message": "It broke."}}, 500)
    with pytest.raises(TrainplaneError, match=r"It broke\. \[internal\]") as raised:
        client.stop("run-a")
    assert type(raised.value) is TrainplaneError


def test_a_proxy_is_used_for_other_hosts_alone(
    server: ScriptedServer, client: Client, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    client.run("a")
    Client("http://team.invalid", home=tmp_path).run("b")
    assert [request.path for request in server.requests] == ["/api/runs/a", "http://team.invalid/api/runs/b"]


def test_importing_the_package_loads_no_client() -> None:
    code = "import sys; known = set(sys.modules); import tuneplane; print(*sorted(set(sys.modules) - known))"
    variables = {**os.environ, "PYTHONPATH": str(Path(tuneplane.__file__).parents[1])}
    loaded = subprocess.check_output([sys.executable, "-BS", "-c", code], env=variables, text=True)
    assert loaded.split() == ["__future__", "tuneplane", "tuneplane._signals"]
