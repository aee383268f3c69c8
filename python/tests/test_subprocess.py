from pathlib import Path

import pytest
from tuneplane import Fault
from tuneplane._subprocess import RunResult, run_in_subprocess


def bash(code: str, *fetch_files: str, timeout: float = 200) -> RunResult:
    return run_in_subprocess(code, "bash", "", {}, fetch_files, timeout)


def test_a_failure_keeps_its_status_output_and_files() -> None:
    result = bash(r"printf 'a\xff'; echo b >&2; printf c > out; exit 3", "out")
    assert result == RunResult(False, False, 3, "a\ufffd", "b\n", {"out": b"c"})


def test_code_that_runs_too_long_is_killed() -> None:
    assert bash("sleep 60", timeout=0.05)[:3] == (False, True, None)


def test_long_output_is_cut() -> None:
    assert bash("head -c 2000000 /dev/zero").stdout == "\0" * 2**20 + "\n[output cut]"


def test_the_code_gets_no_secret_and_leaves_no_folder(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TUNEPLANE_JOB_TOKEN", "secret")
    token, folder = bash('echo "${TUNEPLANE_JOB_TOKEN:-none}"; pwd').stdout.splitlines()
    assert token == "none"
    assert not Path(folder).exists()


def test_only_the_runs_own_files_are_fetched(tmp_path: Path) -> None:
    (tmp_path / "answer").write_text("3")
    code = f"ln -s '{tmp_path}/answer' outside; ln -s loop loop; mkfifo pipe; mkdir folder"
    assert bash(code, "outside", "loop", "pipe", "folder", "absent").files == {}


def test_a_file_that_cannot_be_read_is_left_out(monkeypatch: pytest.MonkeyPatch) -> None:
    def refuse(_: Path) -> bytes:
        raise PermissionError

    # Root reads a file whatever its mode is.
    monkeypatch.setattr(Path, "read_bytes", refuse)
    assert bash("touch out; chmod 0 out", "out").files == {}


def test_an_unknown_language_is_the_callers_mistake() -> None:
    with pytest.raises(ValueError, match="not one of python"):
        run_in_subprocess("", "cobol", "", {}, [], 1)


def test_a_missing_toolchain_is_an_outage(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Fault, match="nothing here to run bash"):
        bash("true")
