# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Escaping file and process names, which are bytes, for display and for a shell."""

import os
import re
import shlex

_ESCAPE = re.compile(rb"\\(\\|x[0-9a-f]{2})")


def printable(name: bytes | str | os.PathLike[str]) -> str:
    r"""Return `name` as text with no control characters. `from_printable` reverses it.

    Unprintable characters and bytes that are not UTF-8 become \xNN, and a backslash is doubled.
    A renderer still applies its own quoting (HTML, Markdown, rich markup) to the result.
    """
    # Text from a file may have letters that the locale lacks, which `fsencode` would refuse.
    raw = name.encode("utf-8", "surrogateescape") if isinstance(name, str) else os.fsencode(name)
    text = raw.decode("utf-8", "surrogateescape").replace("\\", "\\\\")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escaped(c) for c in text)


def _escaped(character: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in character.encode("utf-8", "surrogateescape"))


def from_printable(text: str) -> bytes:
    """Return the bytes that `printable` made `text` from."""
    return _ESCAPE.sub(
        lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1][1:], 16)]), text.encode()
    )


def shell_word(name: bytes | str | os.PathLike[str]) -> str:
    """Return `name` quoted as one word of a command that a person will paste into a POSIX shell."""
    raw = os.fsencode(name)
    text = raw.decode("utf-8", "surrogateescape")
    if text.isprintable():
        return shlex.quote(text)
    octal = "".join(chr(b) if 0x20 <= b < 0x7F and b not in b"\\'%" else f"\\{b:03o}" for b in raw)
    # $(...) drops a final newline. $'...' keeps it, but dash does not know that form.
    return f"$'{octal}'" if raw.endswith(b"\n") else f"\"$(printf -- '{octal}')\""
