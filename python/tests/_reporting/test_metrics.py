from tuneplane._reporting.metrics import flatten


def test_keys_are_joined_and_lists_are_averaged() -> None:
    assert flatten({"reward": {"mean": [1, 2]}, "ok": True}, "train/") == {"train/reward/mean": 1.5, "train/ok": 1}


def test_numbers_that_are_not_finite_are_kept() -> None:
    assert flatten({"a": float("nan"), "b": [1, float("-inf")]}) == {"a": "NaN", "b": "-Infinity"}


def test_what_is_no_number_is_left_out() -> None:
    assert flatten({"text": "1", "none": None, "empty": [], "mixed": [1, "a"], "complex": 1j}) == {}
