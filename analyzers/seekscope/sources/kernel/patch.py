# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which C functions a unified diff changes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.text import read_text

_REMEDY = "Make it with `git diff`, `git format-patch` or `diff -up`."
# In Linux and FreeBSD, an unindented name before a parenthesis starts a function's definition.
_DEFINITION = re.compile(r"(?:[A-Za-z_][\w\s*]*[\s*])?([a-z_]\w*)\s*\([^;]*$", re.ASCII)
_LABEL = re.compile(r"\w+:")
_NOT_CODE = re.compile(r"\s*($|//|/\*(?!.*\*/\s*\S)|\*(\s|/|$))")


class PatchedFunction(NamedTuple):
    """A function that a diff changes. `function` is None for a change outside any function."""

    file: str
    function: str | None


def read_patch(path: Path, trees: Sequence[Path] = ()) -> list[PatchedFunction]:
    """Return the functions that the diff in `path` changes. Its sources may be in `trees`."""
    text = read_text(path).replace("\r\n", "\n")
    if not re.search(r"^@@ ", text, re.MULTILINE):
        raise SeekscopeError(f"{printable(path)} holds no unified diff", _REMEDY)
    return changed_functions(text, printable(path), trees)


def changed_functions(diff: str, name: str, trees: Sequence[Path]) -> list[PatchedFunction]:
    """Return each changed function once, in order. Comments and blank lines do not count."""
    try:
        files = PatchSet(diff)
    except (UnidiffParseError, AttributeError, UnboundLocalError) as error:
        reason = printable(str(error).strip()[:100])
        raise SeekscopeError(f"{name} is a damaged diff ({reason})", _REMEDY) from error
    changes = (
        PatchedFunction(printable(path), function if path.endswith((".c", ".h")) else None)
        for file in files
        for path in [file.path.strip()]
        for hunk in file
        for function in _changed_in(hunk, _function_at(hunk, [tree / path for tree in trees]))
    )
    return list(dict.fromkeys(changes))


def _function_at(hunk: Any, sources: Sequence[Path]) -> str | None:
    """Return the function in which `hunk` starts, if any.

    Its header is the last unindented line above it. If that is a label, only the source tells.
    """
    above = [hunk.section_header]
    if _LABEL.match(hunk.section_header):
        above = next(filter(None, (_lines_above(hunk, source) for source in sources)), [])
    definitions = (_DEFINITION.match(line) for line in reversed(above))
    return next((definition[1] for definition in definitions if definition), None)


def _lines_above(hunk: Any, source: Path) -> list[str]:
    """Return the lines of `source` above `hunk`, whether it has been applied or not."""
    if not source.is_file():
        return []
    text = read_text(source)
    for lines in (hunk.source_lines(), hunk.target_lines()):
        wanted = re.escape("".join(line.value for line in lines))
        places = [text.count("\n", 0, match.start()) for match in re.finditer(wanted, text)]
        if places:
            return text.split("\n")[: min(places, key=lambda place: abs(place - hunk.source_start))]
    return []


def _changed_in(hunk: Any, function: str | None) -> Iterator[str | None]:
    """Yield the function that holds each changed line of code. The first may end in the hunk."""
    for line in hunk:
        if definition := _DEFINITION.match(line.value):
            function = definition[1]
        if (line.is_added or line.is_removed) and not _NOT_CODE.match(line.value):
            yield function
        if line.value.startswith("}"):
            function = None
