from typing import Any

import pytest
from scripted_server import Reply, ScriptedServer
from tuneplane import Fault, judge
from tuneplane._signals import take_outage

QUESTION = [{"role": "user", "content": "Is it right?"}]


def completion(content: Any, finish_reason: str = "stop") -> dict[str, Any]:
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}


def test_chat_sends_its_parameters_and_gives_the_whole_answer(service: ScriptedServer) -> None:
    service.script = lambda _: Reply(completion("<think>Hm.</think>Yes."))
    assert judge.chat(QUESTION, temperature=0) == "<think>Hm.</think>Yes."
    assert service.requests[0].body == {"temperature": 0, "messages": QUESTION}


@pytest.mark.parametrize(
    "answer",
    [
        completion(None),
        completion("Ye", "length"),
        completion(" <think>Hm."),
        {"choices": []},
        {"choices": [{"message": None}]},
        {"error": "overloaded"},
    ],
)
def test_an_incomplete_answer_is_a_recorded_outage(service: ScriptedServer, answer: dict[str, Any]) -> None:
    service.script = lambda _: Reply(answer)
    with pytest.raises(Fault):
        judge.chat(QUESTION)
    assert take_outage() is not None


def test_score_names_the_rubric(service: ScriptedServer) -> None:
    service.script = lambda _: Reply({"reward": 0.5})
    assert judge.score("clear@1", {"answer": 3}, {"reply": "3"}) == {"reward": 0.5}
    assert service.requests[0].body == {"rubric": "clear@1", "task": {"answer": 3}, "rollout": {"reply": "3"}}
