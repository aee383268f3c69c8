from pathlib import Path

import pytest
from tuneplane._methods.checkpoints import TRAINER_LAYOUT, input_checkpoint


@pytest.fixture
def output(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    for step, state in {"9": "{}", "10": "{}", "11": "", "best": "{}"}.items():
        (tmp_path / f"checkpoint-{step}").mkdir()
        (tmp_path / f"checkpoint-{step}/trainer_state.json").write_text(state)
    (tmp_path / "checkpoint-12").mkdir()
    monkeypatch.setenv("TUNEPLANE_CHECKPOINT_DIR", str(tmp_path))
    return tmp_path


def test_the_latest_whole_checkpoint_is_taken_unless_a_step_is_named(
    output: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert input_checkpoint(TRAINER_LAYOUT) == (10, output / "checkpoint-10")
    monkeypatch.setenv("TUNEPLANE_CHECKPOINT_STEP", "9")
    assert input_checkpoint(TRAINER_LAYOUT) == (9, output / "checkpoint-9")


@pytest.mark.usefixtures("output")
def test_a_half_saved_step_is_refused(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TUNEPLANE_CHECKPOINT_STEP", "11")
    with pytest.raises(SystemExit, match=r"Choose among \[9, 10\]"):
        input_checkpoint(TRAINER_LAYOUT)


@pytest.mark.usefixtures("output")
def test_another_methods_output_is_refused() -> None:
    with pytest.raises(SystemExit, match="no whole checkpoint of this method"):
        input_checkpoint({**TRAINER_LAYOUT, "prefix": "step_"})
