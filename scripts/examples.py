# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Run the commands in the manual's `console` blocks, and put their output below them.

They run in contrib/captures, on a terminal of 80 columns. A test checks that nothing changes.
"""

import contextlib
import io
import os
import re
import shlex
from pathlib import Path
from unittest import mock

from seekscope.cli.main import main as seekscope

_ROOT = Path(__file__).resolve().parents[1]
_BLOCK = re.compile(r"(?<=^```console\n)\$ (.*)\n(?s:.*?)(?=^```$)", re.MULTILINE)
# A pipe that shows only a part of the output, from one line to another.
_PART = re.compile(r" \| sed -n '/(.+)/,/(.+)/p'$")


def _output(command: str) -> str:
    _, *arguments = shlex.split(_PART.sub("", command))
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        contextlib.chdir(_ROOT / "contrib/captures"),
        contextlib.redirect_stdout(out),
        mock.patch.dict(os.environ, COLUMNS="80", LINES="24"),
    ):
        if status := seekscope(arguments):
            raise SystemExit(f"{command} exited with {status}")
    out.seek(0)
    text = out.read()
    if part := _PART.search(command):
        found = re.search(rf"(?ms){part[1]}.*?\n.*?{part[2]}[^\n]*\n", text)
        text = found[0] if found else ""
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().splitlines())


def regenerated(page: str) -> str:
    """Return the text of a page with today's output in each block."""
    return _BLOCK.sub(lambda block: f"$ {block[1]}\n{_output(block[1])}", page)


if __name__ == "__main__":
    for path in (_ROOT / "README.md", *_ROOT.glob("docs/*.md")):
        path.write_text(regenerated(path.read_text()))
