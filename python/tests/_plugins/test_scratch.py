import os
import tempfile
from pathlib import Path

import pytest
from tuneplane._plugins.scratch import Scratch


def test_an_episode_finds_the_environments_files_and_none_of_the_last_episodes(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (tmp_path / "environment").mkdir()
    (tmp_path / "environment/words.txt").write_text("crane")
    # These three are what entering changes, and are put back after the test.
    monkeypatch.chdir(tmp_path / "environment")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    scratch = Scratch(str(tmp_path / "scratch"))
    scratch.enter()
    Path("notes").touch()
    Path(tempfile.gettempdir(), "more").touch()
    scratch.enter()
    assert (os.listdir(), os.listdir(tempfile.gettempdir())) == (["words.txt"], ["words.txt"])
    assert Path("words.txt").read_text() == "crane"
