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


def test_another_programs_answer_fails_at_once_but_not_a_wait(server: ScriptedServer, client: Client) -> None:
    server.script = lambda _: Reply(b"<html>", 502)
    with pytest.raises(ServerUnreachable, match="something else answered, with HTTP 502"):
        client.runs()
    assert len(server.requests) == 1
    with pytest.raises(WaitTimeout, match="while the server was away"):
        client.wait("run-a", timeout=0.1)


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
