import pytest
from scripted_server import Reply, ScriptedServer
from tuneplane import Fault, _service
from tuneplane._service import call_service
from tuneplane._signals import take_outage


def test_a_call_carries_its_services_token_and_avoids_the_proxy(
    service: ScriptedServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("http_proxy", service.url)
    monkeypatch.setenv("no_proxy", "")
    call_service("judge", "/rubric", {"a": 1})
    [sent] = service.requests
    # A proxy would be sent the whole URL as the path.
    assert (sent.path, sent.headers["authorization"], sent.body) == ("/rubric", "Bearer judge-token", {"a": 1})


def test_a_missing_service_is_an_outage() -> None:
    with pytest.raises(Fault, match="The judge failed: there is none here"):
        call_service("judge", "/rubric", {})


@pytest.mark.parametrize(
    "reply",
    [Reply("down", 503), Reply("no", 422), Reply(b"<html>"), Reply({}, 200, 9), Reply("down", 503, 9)],
    ids=["error", "refusal", "not JSON", "cut off", "error that is cut off"],
)
def test_any_failure_of_the_judge_is_a_recorded_outage(service: ScriptedServer, reply: Reply) -> None:
    service.script = lambda _: reply
    with pytest.raises(Fault):
        call_service("judge", "/rubric", {})
    assert (take_outage() or {}).get("source") == "judge"


@pytest.mark.parametrize("status", [413, 422])
def test_arguments_that_the_sandbox_refuses_are_no_outage(service: ScriptedServer, status: int) -> None:
    service.script = lambda _: Reply("too much", status)
    with pytest.raises(ValueError, match="too much"):
        call_service("sandbox", "/run_code", {})
    assert take_outage() is None


def test_a_silent_service_times_out(service: ScriptedServer, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_service, "_TIMEOUT_S", 0.05)
    service.script = lambda _: service.stall()
    with pytest.raises(Fault, match=r"The sandbox failed: it did not answer within 0\.05 s"):
        call_service("sandbox", "/run_code", {})
