"""Calls between the two processes, as lines of JSON. Either side may call while it waits, as callbacks need."""

from __future__ import annotations

import contextlib
import io
import json
import sys
import threading
from collections.abc import Iterator
from typing import Any, Callable, NoReturn

from .codec import Codec, refill

_KEPT_OUTPUT_CHARACTERS = 1 << 16


class Link:
    def __init__(self, reader: int, writer: int, on_loss: Callable[[str], NoReturn]) -> None:
        self.codec = Codec(lambda number: Remote(self, number), number_of=_number_of)
        self._reader = open(reader, "rb")  # noqa: SIM115
        self._writer = open(writer, "wb")  # noqa: SIM115
        self._on_loss = on_loss
        self._in_turn = threading.RLock()
        # The tests' side offers only these. With `getattr`, a callback would lead to the tests' globals.
        self._operations: dict[str, Any] = {"call": _call, "iter": _iterate, "next": next}

    def ask(self, operation: str, *arguments: Any) -> Any:
        with self._in_turn:
            self._send({"operation": operation, "arguments": [self.codec.encode(one) for one in arguments]})
            answer = self._await_answer()
        try:
            for position, changed in answer["changed"]:
                refill(arguments[position], self.codec.decode(changed))
            sys.stdout.write(answer["printed"])
            if "error" not in answer:
                return self.codec.decode(answer["value"])
            error = self.codec.decode_error(answer["error"])
        except Exception as failure:
            self._on_loss(f"gave an answer that cannot be read ({type(failure).__name__})")
        # It would end whatever loop the call is in, and the loop's remaining checks with it.
        if isinstance(error, StopIteration) and operation != "next":
            raise RuntimeError("The call raised StopIteration.")
        raise error

    def serve(self, operations: dict[str, Any]) -> None:
        self._operations.update(operations)
        self._await_answer()

    def _await_answer(self) -> Any:
        while True:
            try:
                message = json.loads(self._reader.readline())
                if "operation" not in message:
                    return message
                operation = self._operations[message["operation"]]
                arguments = [self.codec.decode(one) for one in message["arguments"]]
            except Exception:
                self._on_loss("exited or was killed before the tests had finished")
            self._send(self._perform(operation, arguments, message["arguments"]))

    def _perform(self, operation: Any, arguments: list[Any], as_sent: list[Any]) -> dict[str, Any]:
        printed = _Printed()
        answer: dict[str, Any] = {"changed": []}
        try:
            with contextlib.redirect_stdout(printed):
                answer["value"] = self.codec.encode(operation(*arguments))
        except Exception as error:
            answer["error"] = self.codec.encode_error(error)
        # A function may be meant to change its argument in place, or be tested for leaving it alone.
        with contextlib.suppress(RecursionError):
            now = [self.codec.encode(one) for one in arguments]
            answer["changed"] = [[position, one] for position, one in enumerate(now) if one != as_sent[position]]
        return {**answer, "printed": printed.getvalue()}

    def _send(self, message: dict[str, Any]) -> None:
        line = f"{json.dumps(message)}\n".encode()
        try:
            self._writer.write(line)
            self._writer.flush()
        except OSError:
            self._on_loss("exited or was killed before the tests had finished")


class Remote:
    """An object that stays in the other process. It equals only itself, so no comparison is ever made over there."""

    _link_: Link
    _number_: int

    def __init__(self, link: Link, number: int) -> None:
        vars(self).update(_link_=link, _number_=number)

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        return self._link_.ask("call", self, list(named), *positional, *named.values())

    def __getattr__(self, name: str) -> Any:
        # Libraries look for hooks such as `__array_ufunc__`, through which they would hand over the expected value.
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._link_.ask("getattr", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._link_.ask("setattr", self, name, value)

    def __getitem__(self, key: Any) -> Any:
        return self._link_.ask("getitem", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._link_.ask("setitem", self, key, value)

    def __iter__(self) -> Any:
        return self._link_.ask("iter", self)

    def __next__(self) -> Any:
        return self._link_.ask("next", self)

    def __len__(self) -> Any:
        return self._link_.ask("len", self)

    def __bool__(self) -> Any:
        return self._link_.ask("bool", self)

    def __str__(self) -> Any:
        return self._link_.ask("str", self)

    def __repr__(self) -> str:
        return "<an object that is not plain data>"


class _Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: _KEPT_OUTPUT_CHARACTERS - self.tell()])
        return len(text)


def _number_of(value: object) -> int | None:
    return value._number_ if isinstance(value, Remote) else None


def _call(function: Any, names: list[str], *arguments: Any) -> Any:
    split = len(arguments) - len(names)
    return function(*arguments[:split], **dict(zip(names, arguments[split:])))


def _iterate(iterable: Any) -> Iterator[Any]:
    return (item for item in iterable)
