from __future__ import annotations


class Fault(Exception):
    """Raise this when the environment is broken, not the model's move. The episode gets no reward."""


class Done:
    """Return this from a tool or from ``respond`` to end the episode and have it scored.

    ``result`` is what the model sees. ``reply`` is what the verifier reads as the final reply, in place of the
    policy's last text::

        def submit(self, answer: str) -> Done:
            return Done("Submitted.", reply=answer)
    """

    def __init__(self, result: object = None, *, reply: str | None = None) -> None:
        self.result = result
        self.reply = reply


_outages: list[dict[str, str]] = []


def outage(source: str, detail: str) -> Fault:
    """The error to raise for an outage. The worker learns of it too, so a plugin that catches it gets no reward."""
    _outages[:] = _outages or [{"source": source, "detail": detail[:4000]}]
    return Fault(f"The {source} failed: {detail}")


def take_outage() -> dict[str, str] | None:
    return _outages.pop() if _outages else None
