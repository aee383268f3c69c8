import json

import pytest
from tuneplane._methods.settings import read_settings


def test_a_profiles_overrides_win_and_keep_their_types(monkeypatch: pytest.MonkeyPatch) -> None:
    config = {"lr": 1, "lora": {"r": 8, "alpha": 16}, "eval": None}
    overrides = ["lr=1e-7", "lora.r=4", "eval.stop=[a, b]", "name=a=b"]
    monkeypatch.setattr("sys.argv", ["method", json.dumps(config), *overrides])
    assert read_settings() == {"lr": 1e-7, "lora": {"r": 4, "alpha": 16}, "eval": {"stop": ["a", "b"]}, "name": "a=b"}
