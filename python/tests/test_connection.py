import http.client
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from scripted_server import Reply, ScriptedServer
from tuneplane import _connection
from tuneplane._connection import RequestRefused, request


def test_a_thread_keeps_one_connection_to_itself(server: ScriptedServer) -> None:
    request(f"{server.url}/e/key/", "state")
    request(f"{server.url}/e/key", "step", {"a": 1})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(request, server.url, "state").result()
    first, second, other = server.requests
    assert [(first.path, first.body), (second.path, second.body)] == [("/e/key/state", None), ("/e/key/step", {"a": 1})]
    assert first.client_port == second.client_port != other.client_port


def test_a_forked_child_leaves_its_parents_connection(server: ScriptedServer, monkeypatch: pytest.MonkeyPatch) -> None:
    request(server.url, "state")
    monkeypatch.setattr("os.getpid", lambda: -1)
    request(server.url, "state")
    assert len({one.client_port for one in server.requests}) == 2


def test_an_idle_connection_that_was_closed_is_replaced(server: ScriptedServer) -> None:
    request(server.url, "state")
    server.hang_up()
    assert request(server.url, "state") == {}


def test_a_refusal_keeps_its_code_between_processes(server: ScriptedServer) -> None:
    server.script = lambda _: Reply({"code": "NO_EPISODE", "detail": "Call reset first."}, 409)
    with pytest.raises(RequestRefused) as raised:
        request(server.url, "step", {})
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.code, str(copy)) == ("NO_EPISODE", "Call reset first. [NO_EPISODE]")


def test_a_silent_server_times_out_and_its_late_reply_is_never_read(
    server: ScriptedServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    server.script = lambda one: server.stall() if one.path.endswith("slow") else Reply("prompt")
    request(server.url, "state")
    with monkeypatch.context() as patch, pytest.raises(TimeoutError) as raised:
        patch.setattr(_connection, "TIMEOUT_S", 0.05)
        request(f"{server.url}/e/secret", "slow")
    assert 'did not answer "slow" within 0.05 s' in str(raised.value)
    assert "secret" not in str(raised.value)
    assert request(server.url, "state") == "prompt"


def test_a_connection_that_never_opens_times_out(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_connection, "TIMEOUT_S", 0.05)
    # Nothing accepts on this socket, so the TLS handshake gets no answer.
    with socket.create_server(("127.0.0.1", 0)) as deaf, pytest.raises(TimeoutError, match=r"within 0\.05 s"):
        request(f"https://127.0.0.1:{deaf.getsockname()[1]}", "step", {}, work_s=1000)


@pytest.mark.parametrize("reply", [Reply(b"<h1>Bad Gateway</h1>", 502), Reply(b""), Reply("busy", 503)])
def test_a_reply_from_something_else_is_a_connection_error(server: ScriptedServer, reply: Reply) -> None:
    server.script = lambda _: reply
    with pytest.raises(http.client.HTTPException, match=f"HTTP {reply.status}"):
        request(server.url, "state")
