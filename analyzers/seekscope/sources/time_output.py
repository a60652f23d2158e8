# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `time` prints, in the forms of BSD, GNU, POSIX, bash, zsh and csh, among other output."""

import re
from typing import NamedTuple

from seekscope.base.errors import SeekscopeError

_SECONDS = r"\d{1,12}(?:[.,]\d{1,12})?"
_SPAN = rf"(?:\d{{1,6}}[h:])?(?:\d{{1,9}}[m:] ?)?{_SECONDS}s?"
_REAL, _USER, _SYS = (rf"(?<![\d.,:])(?P<{part}>{_SPAN})" for part in ("real", "user", "sys"))
_FORMS = [
    re.compile(form, re.IGNORECASE | re.ASCII)
    for form in (
        rf"{_REAL}\s+real\s+{_USER}\s+user\s+{_SYS}\s+sys",  # BSD
        rf"{_USER}user\s+{_SYS}system\s+{_REAL}elapsed",  # GNU
        rf"{_USER}\s+user\s+{_SYS}\s+system\s+\d+%\s+cpu\s+{_REAL}\s+total",  # zsh
        rf"^{_USER}u\s+{_SYS}\s+{_REAL}\s+[\d.]+%",  # csh
        rf"^(?:real|Elapsed \(wall clock\) time \(.*\):)\s+{_REAL}$",  # POSIX, bash and GNU -v
        rf"^(?:user|User time \(seconds\):)\s+{_USER}$",
        rf"^(?:sys|System time \(seconds\):)\s+{_SYS}$",
    )
]
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_PIECE = re.compile(r"\d\s+real\b|\d\s+user\s+\d|\duser\b")
_FAILURE = re.compile(r"Command (exited with non-zero|terminated)|time: command terminated")


class Times(NamedTuple):
    """The seconds of one run of a command."""

    real: float
    user: float
    sys: float

    @property
    def dead(self) -> float:
        """The time spent waiting: real - user - sys. Negative if several CPUs worked at once."""
        return round(self.real - self.user - self.sys, 9)

    def by_name(self) -> dict[str, float]:
        """All four times."""
        return self._asdict() | {"dead": self.dead}


def reports_failure(text: str) -> bool:
    """Whether `time` says in `text` that a command failed."""
    return bool(_FAILURE.search(text))


def read_times(text: str, name: str) -> list[Times]:
    """Return the times of each run in `text`, which may have none. Errors call it `name`."""
    runs = []
    run: dict[str, float] = {}
    number = 0
    for number, line in enumerate(text.splitlines(), start=1):
        parts = _parts(" ".join(_COLOUR.sub("", line).split()))
        if parts.keys() & run.keys() or (not parts and _PIECE.search(line)):
            raise _incomplete(name, number)
        run |= parts
        if len(run) == 3:
            runs.append(Times(**run))
            run = {}
    if run:
        raise _incomplete(name, number)
    return runs


def _parts(line: str) -> dict[str, float]:
    if line.lstrip("-+.").replace(".", "", 1).isdigit() or line.startswith("#"):
        return {}
    for form in _FORMS:
        if match := form.search(line):
            return {part: _seconds(span) for part, span in match.groupdict().items()}
    return {}


def _seconds(span: str) -> float:
    span = span.lower().replace(",", ".")
    if ":" in span:
        return sum(
            float(digits) * 60**place
            for place, digits in enumerate(reversed(re.findall(r"[\d.]+", span)))
        )
    units = {"h": 3600, "m": 60, "": 1}
    return sum(float(digits) * units[unit] for digits, unit in re.findall(r"([\d.]+)([hm]?)", span))


def _incomplete(name: str, line: int) -> SeekscopeError:
    return SeekscopeError(
        f"{name}, line {line}: a run lacks one of its real, user and sys times",
        "Complete that run or remove it.",
    )
