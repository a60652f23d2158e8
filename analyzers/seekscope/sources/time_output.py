# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading what `time` prints (BSD, GNU, POSIX, bash, zsh, csh, fish) out of other output."""

import math
import re
from typing import NamedTuple

from seekscope.base.errors import SeekscopeError

_SECONDS = r"\d{1,12}(?:[.,]\d{1,12})?"
_DURATION = rf"(?:\d{{1,6}}[h:])?(?:\d{{1,9}}[m:] ?)?{_SECONDS}s?"  # 1.5, 0m1.5s or 1:00:01.5
_REAL, _USER, _SYS = (rf"(?<![\d.,:])(?P<{part}>{_DURATION})" for part in ("real", "user", "sys"))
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
_FISH = re.compile(rf"(Executed in|usr time|sys time) ({_SECONDS}) (micros|millis|secs|mins)\b")
_FISH_PARTS = {"Executed in": "real", "usr time": "user", "sys time": "sys"}
_FISH_UNITS = {"micros": 1e-6, "millis": 1e-3, "secs": 1, "mins": 60}
# zsh starts each line with the command. It prints one for each member of a pipeline.
_ZSH_PROGRAM = re.compile(r"(\S+) .*% cpu \S+ total$")
_SAME_TOTAL = 0.05
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# What is left of a one-line report that was cut or wrapped.
_PARTIAL_REPORT = re.compile(r"\d\s+real\b|\d\s+user\s+\d|\duser\b")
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
        """Return real, user, sys and dead time, keyed by those names."""
        return self._asdict() | {"dead": self.dead}


def count_failures(text: str) -> int:
    """Return how often `time` says in `text` that a command failed."""
    return len(_FAILURE.findall(text))


def timed_programs(text: str) -> list[str]:
    """Return the programs that zsh's lines in `text` name."""
    return list(dict.fromkeys(filter(None, (_program(_plain(line)) for line in text.splitlines()))))


def read_times(text: str, name: str) -> list[Times]:
    """Return the times of each run in `text`, which may have none. Errors call it `name`."""
    runs: list[Times] = []
    pipeline: list[str] = []  # The programs of the last run, if zsh's lines for it have just come.
    run: dict[str, float] = {}
    number = 0
    for number, line in enumerate(text.splitlines(), start=1):
        times = _times_in(plain := _plain(line))
        starts_next_run = times.keys() & run.keys()
        if starts_next_run or (not times and _PARTIAL_REPORT.search(line)):
            raise _incomplete_run(name, number)
        run |= times
        if len(run) < len(Times._fields):
            pipeline = []
            continue
        new, program, run = Times(**run), _program(plain), {}
        is_member = program and pipeline and program not in pipeline
        if is_member and math.isclose(new.real, runs[-1].real, rel_tol=_SAME_TOTAL):
            last = runs.pop()
            user, system = round(last.user + new.user, 9), round(last.sys + new.sys, 9)
            new = Times(max(last.real, new.real), user, system)
        else:
            pipeline = []
        pipeline += [program] if program else []
        runs.append(new)
    if run:
        raise _incomplete_run(name, number)
    return runs


def _plain(line: str) -> str:
    return " ".join(_COLOUR.sub("", line).split())


def _program(line: str) -> str | None:
    match = _ZSH_PROGRAM.match(line)
    return match[1] if match else None


def _times_in(line: str) -> dict[str, float]:
    """Return those of "real", "user" and "sys" that `line` gives, in seconds."""
    is_number = line.lstrip("-+.").replace(".", "", 1).isdigit()
    if is_number or line.startswith("#"):
        return {}
    if match := _FISH.match(line):
        return {_FISH_PARTS[match[1]]: round(_seconds(match[2]) * _FISH_UNITS[match[3]], 9)}
    for form in _FORMS:
        if match := form.search(line):
            return {part: _seconds(text) for part, text in match.groupdict().items()}
    return {}


def _seconds(text: str) -> float:
    text = text.lower().replace(",", ".")
    if ":" in text:
        return sum(
            float(digits) * 60**place
            for place, digits in enumerate(reversed(re.findall(r"[\d.]+", text)))
        )
    units = {"h": 3600, "m": 60, "": 1}
    return sum(float(digits) * units[unit] for digits, unit in re.findall(r"([\d.]+)([hm]?)", text))


def _incomplete_run(name: str, line: int) -> SeekscopeError:
    return SeekscopeError(
        f"{name}, line {line}: a run lacks one of its real, user and sys times",
        "Complete that run or remove it.",
    )
