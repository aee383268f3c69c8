import pytest
from scripted_server import Reply, ScriptedServer
from tuneplane import Fault
from tuneplane.sandbox import RunResult, run_code

STAGE = {"status": "Finished", "return_code": 0, "stdout": "3\n", "stderr": None}


def test_files_travel_as_base64(service: ScriptedServer) -> None:
    service.script = lambda _: Reply({"status": "Success", "run_result": STAGE, "files": {"out": "/w=="}})
    result = run_code("print(3)", files={"a": "é", "b": b"\xff"}, fetch_files=["out"])
    assert result == RunResult(True, False, 0, "3\n", "", {"out": b"\xff"})
    assert service.requests[0].body["files"] == {"a": "w6k=", "b": "/w=="}


def test_a_compiler_that_runs_out_of_time_is_the_codes_failure(service: ScriptedServer) -> None:
    late = {**STAGE, "status": "TimeLimitExceeded", "return_code": None}
    service.script = lambda _: Reply({"status": "Failed", "run_result": None, "compile_result": late, "files": {}})
    assert run_code("", "cpp")[:3] == (False, True, None)


def test_a_sandbox_error_is_never_a_result(service: ScriptedServer) -> None:
    service.script = lambda _: Reply({"status": "SandboxError", "message": "no room", "run_result": STAGE})
    with pytest.raises(Fault, match="no room"):
        run_code("")


@pytest.mark.parametrize("path", ["", "/a", "../a", "a/../../b", "a\0"])
def test_a_path_must_stay_in_the_working_directory(path: str) -> None:
    with pytest.raises(ValueError, match="not a path inside"):
        run_code("", fetch_files=[path])


def test_without_a_sandbox_the_code_runs_in_a_subprocess() -> None:
    assert run_code("cat - a/b", "bash", stdin="1", files={"a/b": "2"}, timeout=200).stdout == "12"
