from typing import Any

import pytest
from tuneplane._chat.tokens import ChatFormat
from tuneplane.episodes import Message


class Tokenizer:
    """Each character is a token, and "$" ends a turn."""

    name_or_path = "tiny"
    chat_template = "set"

    def apply_chat_template(self, messages: list[Message], add_generation_prompt: bool, **_: Any) -> str:
        turns = "".join(f"{one['role']}:{one['content']}$\n" for one in messages)
        return turns + ("assistant:" if add_generation_prompt else "")

    def encode(self, text: str, **_: Any) -> list[int]:
        return [ord(character) for character in text]

    def decode(self, ids: list[int], **_: Any) -> str:
        return "".join(map(chr, ids))


@pytest.mark.parametrize("calls", [None, [{"function": {}}]], ids=["reply", "tool call"])
@pytest.mark.parametrize("sampled", ["3$", "3"], ids=["ended", "cut off"])
def test_a_turn_is_ended_exactly_once_before_the_answer(sampled: str, calls: Any) -> None:
    tokenizer = Tokenizer()
    turn = {"role": "assistant", "content": "3", "tool_calls": calls}
    ids = ChatFormat(tokenizer, [], None).answer(turn, tokenizer.encode(sampled), [{"role": "user", "content": "No."}])
    assert sampled + tokenizer.decode(ids) == "3$\nuser:No.$\nassistant:"


def test_a_model_without_a_chat_template_is_refused() -> None:
    tokenizer = Tokenizer()
    tokenizer.chat_template = ""
    with pytest.raises(SystemExit, match="tiny has no chat template"):
        ChatFormat(tokenizer, [], None)
