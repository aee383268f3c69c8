import pickle

from tuneplane._plugins.watched import watched


def test_reads_are_noted_by_key_or_as_a_whole() -> None:
    reads: set[str] = set()
    task = watched({"answer": 3}, "task", reads)
    assert (task["answer"], task.get("hint")) == (3, None)
    assert reads == {"task.answer", "task.hint"}
    assert type(pickle.loads(pickle.dumps(task))) is dict
    assert "task.*" in reads
