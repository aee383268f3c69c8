import argparse
from types import SimpleNamespace
from typing import Any

import pytest
from tuneplane import report

Records = list[dict[str, Any]]


@pytest.fixture
def records(monkeypatch: pytest.MonkeyPatch) -> Records:
    appended: Records = []
    monkeypatch.setenv("TUNEPLANE_JOB_TOKEN", "token")
    monkeypatch.setenv("TUNEPLANE_JOB_ENDPOINT", "unused")
    monkeypatch.setattr(report, "current_sender", lambda: SimpleNamespace(append=appended.append))
    monkeypatch.setattr(report, "_next_step", 0.0)
    monkeypatch.setattr("tuneplane._reporting.quietly._complaints", set())
    return appended


@pytest.mark.parametrize(("name", "value"), [("TUNEPLANE_JOB_TOKEN", ""), ("TUNEPLANE_JOB_ENABLED", "0")])
def test_nothing_is_reported_when_reporting_is_off(
    records: Records, monkeypatch: pytest.MonkeyPatch, name: str, value: str
) -> None:
    monkeypatch.setenv(name, value)
    assert not report.init(hparams={"lr": 1})
    report.log({"loss": 1})
    report.log_samples("text")
    assert records == []


def test_a_step_is_one_more_than_the_last(records: Records) -> None:
    for step in (None, 10, None):
        report.log({"loss": 1}, step)
    assert [record["step"] for record in records] == [0, 10, 11]


def test_hparams_and_samples_take_what_scripts_have(records: Records) -> None:
    report.init(hparams=argparse.Namespace(lr=0.1))
    report.log_samples({"prompt": "a"}, step=2)
    report.log_samples(iter(["b"]))
    assert records == [
        {"type": "hparams", "values": {"lr": 0.1}},
        {"type": "sample", "step": 2, "sample": {"prompt": "a"}},
        {"type": "sample", "step": None, "sample": "b"},
    ]


@pytest.mark.parametrize("function", ["log", "log_samples"])
def test_a_bad_step_is_one_line_on_stderr(records: Records, capsys: pytest.CaptureFixture[str], function: str) -> None:
    for _ in range(2):
        getattr(report, function)({"loss": 1}, float("nan"))
    assert records == []
    assert capsys.readouterr().err.count("a step must be a number") == 1
