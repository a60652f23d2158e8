# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Print the man page, made from the command line's own help."""

import inspect
from collections.abc import Iterator
from typing import Any

import typer.main

from seekscope.base.version import VERSION
from seekscope.cli.main import build_app

_STATUSES = {
    "0": "Fine.",
    "1": "A regression, or a crossed threshold.",
    "2": "Bad input or a missing prerequisite.",
    "70": "A fault in seekscope itself.",
    "125": "review could not test a side.",
}
_VARIABLES = {
    "SEEKSCOPE_SSH": "The command that --host uses in place of ssh.",
    "SEEKSCOPE_DEBUG": "If set, an internal error prints its traceback.",
    "TMPDIR": "Where large temporary files go; /var/tmp by default.",
}


def _roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-")
    return "\n".join(rf"\&{line}" if line[:1] in ".'" else line for line in escaped.splitlines())


def _item(term: str, text: str) -> str:
    return f".TP\n\\fB{_roff(term)}\\fR\n{_roff(text)}"


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in inspect.cleandoc(text).split("\n\n"):
        # A paragraph that starts with a backspace keeps its lines, as in --help.
        verbatim = paragraph.removeprefix("\b\n")
        yield (
            f".PP\n{_roff(paragraph)}"
            if verbatim == paragraph
            else f".PP\n.nf\n{_roff(verbatim)}\n.fi"
        )


def _command(name: str, command: Any) -> Iterator[str]:
    context = command.make_context(name, [], resilient_parsing=True)
    usage = " ".join([name, *command.collect_usage_pieces(context)])
    yield f".SS {_roff(usage)}"
    yield from _paragraphs(command.help)
    for parameter in command.params:
        record = parameter.get_help_record(context)
        if record and record[1]:
            yield _item(*record)


def manpage() -> str:
    """Return the page as roff."""
    group: Any = typer.main.get_command(build_app())
    lines = [
        r".\" Made by scripts/manpage.py. Do not edit.",
        f'.TH SEEKSCOPE 1 "" "seekscope {VERSION}"',
        ".SH NAME\nseekscope \\- show why a file system is slow",
        ".SH SYNOPSIS\n\\fBseekscope\\fR \\fICOMMAND\\fR [\\fIOPTIONS\\fR]",
        f".SH DESCRIPTION\n{_roff(group.help)}",
        _roff(
            "Results go to stdout and progress to stderr. --install-completion sets up the shell."
        ),
        ".SH COMMANDS",
        *(line for name, each in group.commands.items() for line in _command(name, each)),
        ".SH EXIT STATUS",
        *(_item(*status) for status in _STATUSES.items()),
        ".SH ENVIRONMENT",
        *(_item(*variable) for variable in _VARIABLES.items()),
        ".SH SEE ALSO\nbpftrace(8), dtrace(1), blktrace(8), filefrag(8)",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(manpage(), end="")
