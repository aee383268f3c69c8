"""Reads what a docstring says about a tool, a class, or one of their arguments."""

from __future__ import annotations

import inspect
import re

_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters|Returns|Raises|Examples?):\s*$|:param )", re.MULTILINE)


def summary(docstring: str) -> str:
    return _SECTION.split(docstring)[0].strip()


def argument_doc(docstring: str, name: str) -> str:
    """Reads Google's `name (type): text` and Sphinx's `:param name: text`, with their indented continuations."""
    name = re.escape(name)
    label = rf"(?::param (?:\S+ )?{name}|{name}(?: \([^)]*\))?)"
    found = re.search(rf"^( *){label}:(.*(?:\n\1 +\S.*)*)", docstring, re.MULTILINE)
    return " ".join(found.group(2).split()) if found else ""


def class_doc(cls: type) -> str:
    """The docstring that the author wrote. Python makes one up for a dataclass, a named tuple or an enum."""
    docstring = vars(cls).get("__doc__") or ""
    is_made_up = docstring.startswith(f"{cls.__name__}(") or docstring == "An enumeration."
    return "" if is_made_up else inspect.cleandoc(docstring)


def class_summary(cls: type) -> str:
    return summary(class_doc(cls).split("Attributes:")[0])
