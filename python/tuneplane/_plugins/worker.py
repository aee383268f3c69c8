from __future__ import annotations

import inspect
import json
import traceback
from typing import Any, Callable

from tuneplane._plain import AS_THEY_ARE, plain, public_state
from tuneplane._plugins.builders import Refused
from tuneplane._plugins.connections import exit_if_connected_after
from tuneplane._plugins.describe import Tool, describe_tools
from tuneplane._plugins.faults import is_fault, is_outage
from tuneplane._plugins.scratch import Scratch
from tuneplane._plugins.watched import watched
from tuneplane._signals import Done, take_outage

Message = dict[str, Any]

# Made once. json.loads would guess the encoding at every call, and json.dumps make an encoder.
_decode = json.JSONDecoder().raw_decode
_encode = json.JSONEncoder(check_circular=False).encode
_spell = json.JSONEncoder(ensure_ascii=False).encode


class Worker:
    """Answers the episode server's requests, for one episode at a time."""

    #: Each forked process gives it a folder of its own.
    scratch: Scratch

    def __init__(self, role: str, import_plugin: Callable[[], Any]) -> None:
        self.role = role
        self._import_plugin = import_plugin
        self._description: Message | None = None
        self._plugin: Any = None
        self._takes_task = False
        self._instance: Any = None
        self._tools: dict[str, Tool] = {}
        self._loop: Any = None

    def preload(self) -> None:
        """Called in the host, for what workers can share even if they have to load the rest themselves."""

    def start(self, connection: int) -> None:
        """Called in each forked process, before its first request."""

    def load(self) -> Message:
        """Imports and describes the plugin, once. If that is before the fork, all workers share the memory."""
        self._description = self._description or self._describe()
        return self._description

    def answer(self, line: bytes) -> bytes:
        try:
            answer = self._handle(line)
            answer["outage"] = take_outage()
            reply = _encode(answer)
        except (Exception, SystemExit) as error:
            reply = json.dumps({"fault": self._fault_of(error), "outage": take_outage()})
        return f"{reply}\n".encode()

    def _fault_of(self, error: BaseException) -> Message:
        detail = "".join(traceback.format_exception(type(error), error, _plugin_frames(error)))
        return {"type": type(error).__name__, "detail": detail[-8000:], "is_outage": is_outage(error)}

    def _handle(self, line: bytes) -> Message:
        try:
            request, _ = _decode(line.decode())
        except ValueError:
            # Python refuses to read an integer of thousands of digits. A model must not cause a fault with one.
            if json.loads(line, parse_int=str)["op"] == "call":
                return {"invalid": "An integer in the arguments has too many digits. Send a smaller one."}
            raise
        answer: Message = getattr(self, f"_on_{request['op']}")(request)
        return answer

    def _on_load(self, _request: Message) -> Message:
        return {"result": self.load()}

    def _describe(self) -> Message:
        self._plugin = self._import_plugin()
        if self.role != "tool":
            _require_parameters(self._plugin, "task", "rollout")
            return {"tools": [], "dialogue": False}
        if not inspect.isclass(self._plugin):
            raise TypeError(f"{self._plugin.__name__} must be a class, whose public methods are the tools.")
        self._takes_task = self._has_constructor()
        if self._takes_task:
            _require_parameters(self._plugin, "task")
        self._tools = describe_tools(self._plugin)
        return {
            "tools": [tool.description for tool in self._tools.values()],
            "dialogue": callable(getattr(self._plugin, "respond", None)),
            "problems": [problem for tool in self._tools.values() for problem in tool.problems],
        }

    def _on_verify(self, request: Message) -> Message:
        self.scratch.enter()
        reads: set[str] = set()
        arguments = [
            watched(request[name], name, reads) if request["watch"] else request[name] for name in ("task", "rollout")
        ]
        with exit_if_connected_after(request.get("exit_if_connected_after_s")):
            returned = self._settle(self._plugin(*arguments))
        return {"result": plain(returned), "reads": sorted(reads)}

    def _on_open(self, request: Message) -> Message:
        self.scratch.enter()
        self._instance = self._plugin(request["task"]) if self._takes_task else self._plugin()
        return {}

    def _on_call(self, request: Message) -> Message:
        try:
            arguments = self._tools[request["name"]].build_arguments(request["arguments"])
        except Refused as refusal:
            return {"invalid": str(refusal)}
        try:
            returned = self._settle(getattr(self._instance, request["name"])(**arguments))
        except Exception as error:
            if is_fault(error):
                raise
            return {"error": f"{type(error).__name__}: {error}"}
        return _reply(returned)

    def _on_respond(self, request: Message) -> Message:
        turn = self._settle(self._instance.respond(request["text"]))
        return {"done": turn is None, **_reply(turn)}

    def _on_state(self, _request: Message) -> Message:
        return {"result": public_state(self._instance)}

    def _on_close(self, _request: Message) -> Message:
        instance, self._instance = self._instance, None
        if callable(getattr(instance, "close", None)):
            self._settle(instance.close())
        return {}

    def _has_constructor(self) -> bool:
        return bool(self._plugin.__init__ is not object.__init__ and inspect.signature(self._plugin).parameters)

    def _settle(self, value: Any) -> Any:
        if type(value) in AS_THEY_ARE or not inspect.isawaitable(value):
            return value
        if self._loop is None:
            import asyncio  # Slow to import, and most plugins have no use for it.

            self._loop = asyncio.new_event_loop()
        return self._loop.run_until_complete(value)


def _reply(returned: Any) -> Message:
    result = plain(returned.result if isinstance(returned, Done) else returned)
    reply = {"result": result, "display": result if isinstance(result, str) else _spell(result)}
    if isinstance(returned, Done):
        reply.update(done=True, reply=None if returned.reply is None else str(returned.reply))
    return reply


def _require_parameters(function: Any, *names: str) -> None:
    try:
        inspect.signature(function).bind(*names)
    except TypeError:
        raise TypeError(f"{function.__name__} must take exactly ({', '.join(names)}).") from None


def _plugin_frames(error: BaseException) -> Any:
    """The traceback from where the author's code begins."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in (__package__, "importlib"):
        frames = frames.tb_next
    return frames
