import http.client
import pickle
from typing import Any

import pytest
from scripted_server import Reply, Request, ScriptedServer
from tuneplane import _connection, episodes
from tuneplane.episodes import Environment, Episode, hold_back

OBSERVATION = {"task_id": "t1", "messages": [{"role": "user", "content": "1 + 2?"}]}


def episode_with(server: ScriptedServer, *steps: Reply) -> Episode:
    replies = iter(steps)
    server.script = lambda one: next(replies) if one.path == "/step" else Reply({})
    return Episode(server.url, "s1", OBSERVATION)


def step(observation: dict[str, Any], reward: Any = None) -> Reply:
    return Reply({"observation": observation, "reward": reward, "done": reward is not None})


def paths(server: ScriptedServer) -> list[str]:
    return [one.path for one in server.requests]


def serve_tasks(request: Request) -> Reply:
    if request.path == "/sums/task_range":
        return Reply({"tasks": list(range(2500))[request.body["start"] : request.body["stop"]]})
    answers = {
        "/state": {"split": "train", "num_tasks": 2500, "dialogue": False},
        "/step": {"observation": {"tools": []}},
        "/list_environments": ["sums"],
        "/reset": {"session_id": "s1", "observation": OBSERVATION},
    }
    return Reply(answers[request.path])


def test_a_job_without_an_environment_is_told_the_flag() -> None:
    with pytest.raises(RuntimeError, match="--environment"):
        Environment()


def test_tasks_come_page_by_page_also_after_pickling(server: ScriptedServer) -> None:
    server.script = serve_tasks
    assert list(pickle.loads(pickle.dumps(Environment(server.url))).tasks()) == list(range(2500))


def test_an_episode_is_played_scored_and_closed_once(server: ScriptedServer) -> None:
    result = {"error": None, "result": {"content": [{"text": "3"}]}}
    episode = episode_with(server, step({"error": {"message": "No such tool."}}), step(result), step({}, 0))
    assert episode.call_tool("ad", {}) == "Error: No such tool."
    assert episode.call_tool("add", {"numbers": (1, 2)}) == "3"
    assert episode.finish("It is 4.") == 0.0
    assert episode.call_tool("add", {}) == "The episode has ended."
    episode.close()
    assert paths(server) == ["/step", "/step", "/step", "/close"]


def test_a_dialogue_that_is_cut_short_is_scored_as_it_stands(server: ScriptedServer) -> None:
    answer = [{"role": "user", "content": "Sure?"}]
    episode = episode_with(server, step({"messages": answer}), step({}, 0.5))
    assert episode.reply("3") == answer
    assert episode.finish() == 0.5
    assert server.requests[1].body == {"session_id": "s1", "action": {"type": "finish"}}


def test_a_fault_gives_no_reward_and_does_not_raise(server: ScriptedServer) -> None:
    episode = episode_with(server, Reply({"code": "EPISODE_FAULTED", "detail": "The judge is down."}, 500))
    assert episode.finish("3") is None
    assert (episode.done, episode.fault) == (True, "The judge is down.")


def test_any_other_refusal_raises_and_leaves_the_episode_open(server: ScriptedServer) -> None:
    episode = episode_with(server, Reply({"code": "VALIDATION_ERROR", "detail": "Too long."}, 422))
    with pytest.raises(_connection.RequestRefused, match="Too long"):
        episode.reply("3")
    assert not episode.done


@pytest.mark.parametrize("broken", [Reply({}, missing_bytes=9), Reply(b"Bad Gateway", 502)])
def test_a_step_whose_reply_is_lost_can_never_be_scored(server: ScriptedServer, broken: Reply) -> None:
    episode = episode_with(server, broken, step({}, 1))
    with pytest.raises(http.client.HTTPException):
        episode.call_tool("add", {})
    assert episode.finish("3") is None
    assert "connection to the episode server failed" in str(episode.fault)


def test_a_step_that_times_out_is_a_fault(server: ScriptedServer, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(_connection, "TIMEOUT_S", 0.05)
    monkeypatch.setattr(episodes, "_REPLY_TIMEOUT_S", 0.05)
    server.script = lambda _: server.stall()
    episode = Episode(server.url, "s1", OBSERVATION)
    with pytest.raises(TimeoutError):
        episode.reply("3")
    assert (episode.done, episode.reward) == (True, None)


def test_the_server_gets_all_the_time_that_it_was_promised(
    server: ScriptedServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    def slowly(request: Request) -> Reply:
        server.stall(0.2)
        return serve_tasks(request) if request.path == "/reset" else step({"messages": []})

    server.script = serve_tasks
    environment = Environment(server.url)
    monkeypatch.setattr(_connection, "TIMEOUT_S", 0.05)
    server.script = slowly
    assert environment.start(0).reply("3") == []
    assert server.requests[-2].body["reply_timeout_s"] == 1800


@pytest.mark.parametrize(
    ("count", "share", "held"), [(10, 0, 0), (10, 0.001, 1), (10, 0.3, 3), (10, 0.99, 9), (1, 0.5, 0)]
)
def test_hold_back_splits_the_tasks_repeatably(count: int, share: float, held: int) -> None:
    learnt, validated = hold_back(count, share)
    assert (sorted(learnt + validated), len(validated)) == (list(range(count)), held)
    assert hold_back(count, share) == (learnt, validated)


@pytest.mark.parametrize("share", [1, -0.1, float("nan")])
def test_hold_back_takes_only_a_share(share: float) -> None:
    with pytest.raises(ValueError, match="from 0 to below 1"):
        hold_back(10, share)


def test_a_fault_at_the_reset_gives_an_episode_that_has_ended(server: ScriptedServer) -> None:
    replies = {
        "/reset": Reply({"code": "EPISODE_FAULTED", "detail": "The tool failed."}, 500),
        "/sums/task": Reply({"task": OBSERVATION}),
    }
    server.script = lambda one: replies.get(one.path) or serve_tasks(one)
    episode = Environment(server.url).start(0)
    assert (episode.messages, episode.fault) == (OBSERVATION["messages"], "The tool failed.")
    assert episode.finish("3") is None
    assert paths(server)[-2:] == ["/reset", "/sums/task"]
