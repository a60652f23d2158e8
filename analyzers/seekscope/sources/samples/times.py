# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What `time` prints, in the forms of BSD, GNU, POSIX, bash, zsh and csh, among other output."""

import re

from seekscope.base.errors import SeekscopeError
from seekscope.sources.samples.sample import Sample

__all__ = ["dead_time", "read_times"]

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


def dead_time(real: float, user: float, sys: float) -> float:
    """Return the time spent waiting. It is negative if several CPUs worked at once."""
    return round(real - user - sys, 9)


def read_times(text: str, name: str) -> Sample | None:
    """Read the real, user, sys and dead seconds of each run, or None if `text` has none."""
    runs: list[dict[str, float]] = []
    run: dict[str, float] = {}
    number = 0
    for number, line in enumerate(text.splitlines(), start=1):
        parts = _parts(" ".join(_COLOUR.sub("", line).split()))
        if parts.keys() & run.keys() or (not parts and _PIECE.search(line)):
            raise _incomplete(name, number)
        run |= parts
        if len(run) == 3:
            runs.append(run | {"dead": dead_time(**run)})
            run = {}
    if run:
        raise _incomplete(name, number)
    if not runs:
        return None
    metrics = {part: [run[part] for run in runs] for part in ("real", "user", "sys", "dead")}
    warnings = [f"{name} includes runs that failed."] if _FAILURE.search(text) else []
    return Sample(name, metrics, warnings=warnings)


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
