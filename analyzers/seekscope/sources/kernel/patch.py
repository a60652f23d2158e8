# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Which C functions a unified diff changes."""

import re
from collections.abc import Iterator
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
_NOT_CODE = re.compile(r"\s*($|//|/\*(?!.*\*/\s*\S)|\*(\s|/|$))")


class PatchedFunction(NamedTuple):
    """A function that a diff changes. `function` is None for a change outside any function."""

    file: str
    function: str | None


def read_patch(path: Path) -> list[PatchedFunction]:
    """Return each changed function once, in order. Comments and blank lines do not count."""
    try:
        files = PatchSet(read_text(path).replace("\r\n", "\n"))
    except (UnidiffParseError, AttributeError, UnboundLocalError) as error:
        reason = printable(str(error).strip()[:100])
        raise SeekscopeError(f"{printable(path)} is a damaged diff ({reason})", _REMEDY) from error
    if not any(len(file) for file in files):
        raise SeekscopeError(f"{printable(path)} holds no unified diff", _REMEDY)
    changes = (
        PatchedFunction(printable(name), function if name.endswith((".c", ".h")) else None)
        for file in files
        for name in [file.path.strip()]
        for hunk in file
        for function in _changed_functions(hunk)
    )
    return list(dict.fromkeys(changes))


def _changed_functions(hunk: Any) -> Iterator[str | None]:
    """Yield the function that holds each changed line of code."""
    # The header names the last definition above the hunk, which may end inside it.
    header = _DEFINITION.match(hunk.section_header)
    function = header[1] if header else None
    for line in hunk:
        if definition := _DEFINITION.match(line.value):
            function = definition[1]
        if (line.is_added or line.is_removed) and not _NOT_CODE.match(line.value):
            yield function
        if line.value.startswith("}"):
            function = None
