# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a run says about its side's health: the kernel's log, fsck and the files' contents."""

import re
from collections.abc import Iterator, Mapping

from seekscope.base.escape import printable

_TIME = re.compile(r"\[ *[\d.]+\] ")
_WARNING = re.compile(
    r"\b(WARNING|BUG|Oops|UBSAN):|blocked for more than|detected stall"  # Linux
    r"|lock order reversal|^KDB: stack backtrace|^uma_zalloc_debug"  # FreeBSD
)
# A file system's complaint counts only if it names the scratch device.
_DAMAGE = re.compile(r"\b(error|warning|corrupt(ion|ed)?|critical|abort(ing|ed))\b", re.IGNORECASE)
_LONGEST = 200


def faults_in(files: Mapping[str, bytes]) -> list[str]:
    """Return what was wrong, from the `files` that a job sent. Each is part of a sentence."""
    warning = next(_kernel_warnings(_lines(files, "kernel-log")), None)
    logged = [f"the kernel logged: {warning[:_LONGEST]}"] if warning else []
    return logged + _lines(files, "faults")


def unchecked_in(files: Mapping[str, bytes]) -> list[str]:
    """Return why each check that could not be made was not."""
    return _lines(files, "unchecked")


def _lines(files: Mapping[str, bytes], name: str) -> list[str]:
    lines = (printable(line.rstrip(b". ")) for line in files.get(name, b"").splitlines())
    return list(dict.fromkeys(lines))


def _kernel_warnings(log: list[str]) -> Iterator[str]:
    device, *lines = log or [""]
    names_device = re.compile(rf"[( ]{re.escape(device)}(-\d+)?([):,]|$)")
    for line in (_TIME.sub("", each, count=1) for each in lines):
        if _WARNING.search(line) or (names_device.search(line) and _DAMAGE.search(line)):
            yield line
