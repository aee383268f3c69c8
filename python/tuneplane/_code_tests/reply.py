"""Finds the program in a model's reply. It chooses without running anything, so a reply gets one try."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from types import CodeType

from .prefix import DEFINITIONS, body_indent, completed

_FENCE = re.compile(r"^(.*?)(`{3,}|~{3,})[ \t]*([\w+-]*)([^`]*)$")
_PYTHON = ("", "python", "python3", "py", "py3")
_START_OF_CODE = re.compile(r"^(?:(?:async )?def \w+ ?\(|class \w+|import \w|from [\w.]+ import |@\w)", re.MULTILINE)
_IMPORTS = (ast.Import, ast.ImportFrom)


def parts_of(reply: str, prefix: str, wanted: set[str]) -> Iterator[tuple[CodeType, bool]]:
    """What to run, in order, and whether each part's failure is the reply's failure."""
    blocks = _blocks_in(reply, bool(prefix))
    programs = [_parsed(textwrap.dedent(block)) or _parsed(block) for block in blocks]
    defining = [index for index, one in enumerate(programs) if one and wanted & _names_in(one)]
    if defining:
        chosen = defining[-1]
    else:
        continued = [(index, _continuing(prefix, block)) for index, block in enumerate(blocks)] if prefix else []
        bodies = [(index, one) for index, one in continued if one and not programs[index]] or continued[-1:]
        chosen, program = bodies[-1] if bodies else (len(blocks) - 1, None)
        # With nothing else to go on, this raises the syntax error that explains the 0.
        programs[chosen] = program or ast.parse(blocks[chosen], "reply")

    yield from ((_compiled([node]), False) for node in ast.parse(completed(prefix)).body)
    answer = [node for node in getattr(programs[chosen], "body", []) if not _is_example(node)]
    taken = {name for node in answer for name in _names_bound_by(node)}
    for index, program in enumerate(programs):
        statements = program.body if program else []
        if index == chosen:
            # What follows the last definition is usually an example of use, and may be meant to raise.
            end = max((at + 1 for at, node in enumerate(answer) if isinstance(node, DEFINITIONS)), default=len(answer))
            yield _compiled(answer[:end]), True
            yield from ((_compiled([node]), False) for node in answer[end:])
            continue
        # The other blocks are drafts, helpers or examples of use. Only what they define is taken.
        kept = (*_IMPORTS, *DEFINITIONS, *((ast.Assign, ast.AnnAssign) if index < chosen else ()))
        for node in statements:
            if isinstance(node, kept) and (index < chosen or not taken & _names_bound_by(node)):
                yield _compiled([node]), False


def _blocks_in(reply: str, has_prefix: bool) -> list[str]:
    reply = reply.replace("\r\n", "\n")
    if _parsed(reply):
        return [reply]
    tagged = re.findall(r"<(answer|code|solution)>(.*?)(?:</\1>|\Z)", reply, re.DOTALL)
    for text in [content for _, content in tagged[-1:] if "```" in content] + [reply]:
        if blocks := list(_fenced(text, has_prefix)):
            return blocks
    return [tagged[-1][1] if tagged else reply, *_among_prose(reply)]


def _fenced(text: str, has_prefix: bool) -> Iterator[str]:
    """A block that the reply leaves open counts too, and so does one that the prompt opened."""
    lines: list[str] = []
    opening: re.Match[str] | None = None
    is_first = has_prefix
    for line in text.split("\n"):
        if opening and _closes(opening, line):
            if opening[3].lower() in _PYTHON:
                yield "\n".join([*lines, line.partition(opening[2])[0]])
            opening, lines = None, []
        elif not opening and (fence := _FENCE.match(line)) and not _is_mention(fence):
            if is_first and not fence[3] and any(re.match(r"\s+return\b", before) for before in lines):
                yield "\n".join(lines)
            else:
                opening = fence
            lines, is_first = [], False
        else:
            lines.append(line)
    if opening and opening[3].lower() in _PYTHON:
        yield "\n".join(lines)


def _is_mention(fence: re.Match[str]) -> bool:
    """A fence in the middle of a sentence opens nothing."""
    return "```" in fence[1] or bool(fence[1].strip() and fence[4].strip())


def _closes(opening: re.Match[str], line: str) -> bool:
    """A fence that is indented well beyond the opening one belongs to a docstring."""
    most_indent, fence = len(opening[1]) + 3, opening[2]
    return bool(re.search(rf"^\s{{0,{most_indent}}}{fence}+(?![\w`~])|(?<=[^`~\s]){fence}\s*$", line))


def _among_prose(text: str) -> list[str]:
    """Code with no fence runs from its first line to the first unindented line that is not Python."""
    start = _START_OF_CODE.search(text)
    is_body = text.lstrip("\n").startswith((" ", "\t"))
    code = text if is_body or not start else text[start.start() :]
    lead = "def _():\n" if is_body else ""
    try:
        ast.parse(lead + code)
    except SyntaxError as error:
        lines = code.split("\n")
        end = (error.lineno or 1) - 1 - lead.count("\n")
        # A further function that was cut off goes whole, from its first line.
        while 0 < end < len(lines) and not lines[end][:1].strip():
            end -= 1
        return ["\n".join(lines[:end])] if 0 < end < len(lines) else []
    except ValueError:
        return []
    return [code]


def _continuing(prefix: str, block: str) -> ast.Module | None:
    """A body may come as it is, without its indentation, or with only that of its first line stripped."""
    indent, start = body_indent(prefix), f"{prefix.rstrip()}\n"
    bodies = [block, textwrap.indent(textwrap.dedent(block), indent), indent + block.lstrip()]
    sources = [*(start + body for body in bodies), prefix + block]
    return next(filter(None, map(_parsed, sources)), None)


def _parsed(source: str) -> ast.Module | None:
    try:
        # Only compiling finds a `return` outside a function.
        compile(source, "reply", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return None
    return ast.parse(source)


def _names_in(program: ast.Module) -> set[str]:
    functions = [node for node in program.body if isinstance(node, ast.Assign) and isinstance(node.value, ast.Lambda)]
    assigned = {target.id for node in functions for target in node.targets if isinstance(target, ast.Name)}
    return assigned | {node.name for node in program.body if isinstance(node, DEFINITIONS)}


def _names_bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, _IMPORTS):
        return {alias.asname or alias.name for alias in node.names}
    return _names_in(ast.Module([node], []))


def _is_example(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    is_print = isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id == "print"
    return is_print or isinstance(node, ast.Assert)


def _compiled(statements: list[ast.stmt]) -> CodeType:
    return compile(ast.Module(statements, []), "reply", "exec", dont_inherit=True)
