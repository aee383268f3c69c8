from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pytest
from tuneplane._methods.data_files import chosen_files

#: src/recipes/trl/data-files.test.ts holds admission to the same cases.
CASES = json.loads((Path(__file__).parents[3] / "test/fixtures/data-files.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case["files"]))
def test_a_job_reads_the_files_that_admission_chose(case: dict[str, Any], tmp_path: Path) -> None:
    for name in case["files"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    if "refusal" in case:
        with pytest.raises(SystemExit, match=case["refusal"]):
            chosen_files([tmp_path], case.get("pattern"))
    else:
        assert chosen_files([tmp_path], case.get("pattern"))[1] == [tmp_path / name for name in case["chosen"]]


def test_arrow_files_that_are_passed_over_are_warned_of(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    for name in ("a.arrow", "b.csv"):
        (tmp_path / name).touch()
    assert chosen_files([tmp_path], None)[0] == "csv"
    assert "the Arrow files are not read, as there is b.csv" in capsys.readouterr().out
