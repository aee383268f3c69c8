from __future__ import annotations

import functools
import inspect
import json
from typing import Any

from tuneplane._chat.tools import schemas
from tuneplane.episodes import Message

_MARK = "\u241eMARK\u241e"


class ChatFormat:
    """Turns a conversation into tokens and back, for one tokenizer and one set of tools."""

    def __init__(self, tokenizer: Any, tools: list[dict[str, Any]], template_options: dict[str, Any] | None) -> None:
        self._tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        self._options = template_options or {}
        self._tools = schemas(tools) or None
        require_chat_template(self._tokenizer, needs_tools=bool(tools))
        self._given_tools = tools
        self._other = functools.lru_cache(256)(lambda text: ChatFormat(tokenizer, json.loads(text), template_options))

    def with_tools(self, tools: list[dict[str, Any]]) -> ChatFormat:
        """The same format for an episode's own tools, which may differ by task."""
        return self if tools == self._given_tools else self._other(json.dumps(tools))

    def prompt(self, messages: list[Message]) -> list[int]:
        return self._encode(self._render(messages))

    def read(self, ids: list[int], context: list[int]) -> Message:
        """The assistant's turn, with its ``tool_calls`` if it made any."""
        if _can_parse(self._tokenizer):
            turn = self._parse(ids, context)
            # Where there are no tools, what looks like a call is part of the reply.
            if self._tools or not turn.get("tool_calls"):
                return turn
        return {"role": "assistant", "content": self._tokenizer.decode(ids, skip_special_tokens=True)}

    def is_closed(self, ids: list[int]) -> bool:
        """Whether the model ended this turn itself."""
        return ends_by_itself(self._tokenizer, ids)

    def _parse(self, ids: list[int], context: list[int]) -> Message:
        from trl.chat_template_utils import parse_response

        # The releases that Unsloth and Axolotl pin take no tools.
        options = {"tools": self._tools} if "tools" in inspect.signature(parse_response).parameters else {}
        return {"role": "assistant", **parse_response(self._tokenizer, ids, prefix=context, **options)}

    def answer(self, turn: Message, turn_ids: list[int], responses: list[Message]) -> list[int]:
        """The tokens between the assistant's turn and its next. Its own are kept as they were sampled."""
        marked = {**turn, "content": _MARK} if not turn.get("tool_calls") else turn
        opening = [{"role": "user", "content": "?"}, marked]
        whole = self._render([*opening, *responses])
        if marked is turn:
            # Templates may rewrite earlier turns, but each ends in the same way.
            closed = self._render(opening, ready_to_reply=False).rstrip()
            ending = self._tokenizer.decode(self._encode(closed)[-1:])
            rest = ending + whole.split(ending, closed.count(ending))[-1]
        else:
            rest = whole.split(_MARK)[-1]
        ids = self._encode(rest)
        return ids[1:] if ids[:1] == turn_ids[-1:] else ids

    def _render(self, messages: list[Message], ready_to_reply: bool = True) -> str:
        text: str = self._tokenizer.apply_chat_template(
            messages, tools=self._tools, add_generation_prompt=ready_to_reply, tokenize=False, **self._options
        )
        return text

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def ends_by_itself(tokenizer: Any, ids: list[int]) -> bool:
    """Models end a turn with various tokens, and not always with the tokenizer's own. Each decodes to nothing."""
    return bool(ids) and not tokenizer.decode(ids[-1:], skip_special_tokens=True)


def require_chat_template(tokenizer: Any, needs_tools: bool) -> None:
    """Also teaches the tokenizer to parse tool calls, where TRL knows its template."""
    advice = 'Choose another model, or set "chat_template" in config.yaml to a Jinja file or to a name such as qwen2_5.'
    if not tokenizer.chat_template:
        raise SystemExit(f"error: {tokenizer.name_or_path} has no chat template. {advice}")
    if not needs_tools or _can_parse(tokenizer):
        return
    from trl.chat_template_utils import add_response_schema

    try:
        add_response_schema(tokenizer)
    except ValueError:
        problem = f"TRL cannot read the environment's tool calls in the chat template of {tokenizer.name_or_path}."
        raise SystemExit(f"error: {problem} {advice}") from None


def _can_parse(tokenizer: Any) -> bool:
    return any(getattr(tokenizer, name, None) for name in ("response_template", "response_schema"))
