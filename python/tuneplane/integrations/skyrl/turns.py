"""SkyRL gives an environment the model's text, less its special tokens. Tool calls have to be read from that."""

from __future__ import annotations

import threading
from typing import Any

from tuneplane._chat.tokens import ChatFormat
from tuneplane.episodes import Message
from tuneplane.integrations.skyrl import ReadTurn

_OPENING = [{"role": "user", "content": "?"}]


def turn_reader(tokenizer: Any, tools: list[dict[str, Any]], template_options: dict[str, Any]) -> ReadTurn:
    """Reads turns as the evaluation does. A model whose calls would be lost on the way is refused."""
    chat = ChatFormat(tokenizer, tools, template_options)
    context = chat.prompt(_OPENING)
    one_at_a_time = threading.Lock()

    def read(text: str) -> Message:
        with one_at_a_time:
            return chat.read([*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id], context)

    if tools and not read(_call_as_skyrl_gives_it(tokenizer, tools[0]["name"], template_options)).get("tool_calls"):
        raise RuntimeError(
            f"{tokenizer.name_or_path} marks tool calls with special tokens, which SkyRL drops. "
            "Choose another model, or use trl/grpo."
        )
    return read


def _call_as_skyrl_gives_it(tokenizer: Any, name: str, options: dict[str, Any]) -> str:
    call = {"type": "function", "function": {"name": name, "arguments": {"x": "y"}}}
    turn = {"role": "assistant", "content": "", "tool_calls": [call]}
    before = tokenizer.apply_chat_template(_OPENING, add_generation_prompt=True, tokenize=False, **options)
    after = tokenizer.apply_chat_template([*_OPENING, turn], tokenize=False, **options)
    ids = tokenizer.encode(after.removeprefix(before), add_special_tokens=False)
    return str(tokenizer.decode(ids, skip_special_tokens=True)).strip()
