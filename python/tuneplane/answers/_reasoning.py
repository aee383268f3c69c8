from __future__ import annotations

import re


def without_reasoning(reply: str) -> str | None:
    """The reply without its <think> blocks, or None if it was cut off inside one. A closing tag alone ends one too."""
    kept: list[str] = []
    resume_at, is_inside = 0, False
    for tag in re.finditer(r"(?ai)<(/?)think>", reply):
        if not is_inside and tag[1]:
            kept.clear()
        elif not is_inside:
            kept.append(reply[resume_at : tag.start()])
        resume_at, is_inside = tag.end(), not tag[1]
    return None if is_inside else "".join(kept) + reply[resume_at:]
