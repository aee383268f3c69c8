from __future__ import annotations

from collections import Counter
from types import SimpleNamespace
from typing import Any

import pytest
from tuneplane import mixing
from tuneplane.episodes import hold_back
from tuneplane.mixing import Mix


def mix_of(*members: tuple[int, float]) -> Mix:
    """Each member is a number of tasks and a weight."""
    described: list[dict[str, Any]] = []
    for size, weight in members:
        start = described[-1]["stop"] if described else 0
        ref = f"e{len(described)}"
        described.append({"ref": ref, "start": start, "stop": start + size, "weight": weight, "has_tools": False})
    environment: Any = SimpleNamespace(environments=described)
    return Mix(environment)


def test_an_epoch_follows_the_weights_and_not_the_sizes() -> None:
    mix = mix_of((1000, 1), (7, 3), (50, 0.5))
    epoch = mix.draw()
    assert Counter(mix.member_of(index).ref for index in epoch) == {"e0": 1000, "e1": 3000, "e2": 500}
    times = Counter(epoch)
    assert [{times[index] for index in member.indexes} for member in mix.members] == [{1}, {428, 429}, {10}]
    assert 50 < sum(index < 1000 for index in epoch[:450]) < 150


def test_every_process_draws_the_same_epoch_from_a_seed() -> None:
    mix = mix_of((20, 1), (20, 2))
    assert mix.draw(seed=1) == mix.draw(seed=1) != mix.draw(seed=2)


def test_one_environment_keeps_its_order() -> None:
    assert mix_of((5, 3)).draw([0, 2, 4]) == [0, 2, 4]


def test_each_environment_holds_back_what_it_would_alone_and_none_of_that_is_drawn() -> None:
    mix = mix_of((1000, 1), (10, 1), (1, 1))
    learnt, held = mix.hold_back(0.01, seed=3)
    assert held == hold_back(1000, 0.01, 3)[1] + [1000 + at for at in hold_back(10, 0.01, 3)[1]]
    assert set(mix.draw(learnt)) == set(range(1011)) - set(held)


def test_an_epoch_that_is_cut_short_says_what_it_leaves_out(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.setattr(mixing, "_LONGEST_EPOCH", 200)
    assert len(mix_of((100, 1), (2, 9)).draw()) == 200
    assert "only 20 of the 100 tasks of e0" in capsys.readouterr().out


@pytest.mark.parametrize("index", [-1, 5])
def test_an_index_outside_the_mix_is_refused(index: int) -> None:
    with pytest.raises(IndexError, match="from 0 to 4"):
        mix_of((2, 1), (3, 1)).member_of(index)
