import json
from pathlib import Path

import pytest
from scripted_server import Reply, ScriptedServer
from tuneplane._reporting.sender import Sender, _is_token_refused


@pytest.fixture
def sender(server: ScriptedServer, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Sender:
    """It has no thread, so each test ships batches itself."""
    (tmp_path / "work/.tuneplane/reports").mkdir(parents=True)
    monkeypatch.setenv("TUNEPLANE_RUN_DIR", str(tmp_path))
    monkeypatch.setenv("TUNEPLANE_JOB_ENDPOINT", server.url)
    monkeypatch.setenv("TUNEPLANE_JOB_TOKEN", "token")
    monkeypatch.setattr(Sender, "_keep_shipping", lambda _: None)
    server.script = lambda one: Reply({"position": one.body["end"]})
    return Sender()


def test_records_of_any_size_arrive_once_and_in_order(sender: Sender, server: ScriptedServer) -> None:
    records = [{"type": "sample", "sample": "é" * size} for size in (1, 30_000, 30_000, 100_000, 1)]
    for record in records:
        sender.append(record)
    while sender._ship_batch():
        pass
    assert [json.loads(line) for one in server.requests for line in one.body["lines"]] == records


def test_a_batch_that_failed_is_sent_again_and_stays_for_the_runner(
    sender: Sender, server: ScriptedServer, tmp_path: Path
) -> None:
    working, server.script = server.script, lambda _: Reply("away", 503)
    sender.append({"type": "sample"})
    with pytest.raises(OSError, match="503"):
        sender._ship_batch()
    assert [spool.read_text() for spool in tmp_path.rglob("*.spool")] == ['{"type":"sample"}\n']
    server.script = working
    assert sender._ship_batch()
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize(("body", "is_final"), [(b"<html>", False), ({"error": {"code": "unauthenticated"}}, True)])
def test_only_the_servers_own_401_ends_the_shipping(
    sender: Sender, server: ScriptedServer, body: object, is_final: bool
) -> None:
    server.script = lambda _: Reply(body, 401)
    sender.append({"type": "sample"})
    with pytest.raises(OSError, match="401") as raised:
        sender._ship_batch()
    assert _is_token_refused(raised.value) == is_final


def test_a_type_that_has_reached_its_limit_is_no_longer_spooled(sender: Sender, server: ScriptedServer) -> None:
    server.script = lambda one: Reply({"position": one.body["end"], "full": ["sample"]})
    sender.append({"type": "sample"})
    sender._ship_batch()
    sender.append({"type": "metrics"})
    with pytest.raises(ValueError, match="limit on sample records"):
        sender.append({"type": "sample"})
