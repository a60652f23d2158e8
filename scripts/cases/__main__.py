# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replay historical slowdowns, and print the model beside what was reported, as Markdown."""

import argparse
import inspect
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from . import lessons, reports

__all__ = ["main", "table"]

_REPORTS = {"1": reports.mascott, "2": reports.orlov, "3": reports.evans}
_LESSONS = {"dirs-first": lessons.dirs_first, "writers": lessons.writers}


def table(case: str, directory: Path | None = None) -> str:
    """Replay `case`, and save its layouts if there is a `directory`."""
    cells = _LESSONS[case](directory) if case in _LESSONS else _rows(_REPORTS[case](directory))
    header, *rows = cells
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _rows(cells: Iterable[reports.Cell]) -> Iterator[Sequence[str]]:
    yield "Old / new", "Reported, s", "Modelled, s", "Reported ratio", "Modelled ratio", "Miss"
    for cell in cells:
        yield (
            cell.label,
            *(f"{old:.1f} / {new:.1f}" for old, new in (cell.reported, cell.modelled)),
            f"{cell.reported_ratio:.2f}",
            f"{cell.modelled_ratio:.2f}",
            "rank" if not cell.ranks else "" if cell.close else "over 2x",
        )


def main() -> None:
    """Replay the cases on the command line, or all."""
    known = {**_REPORTS, **_LESSONS}
    parser = argparse.ArgumentParser(prog="scripts/replay-case", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(known)}; default all")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="save the layouts there")
    arguments = parser.parse_args()
    if unknown := [case for case in arguments.cases if case not in known]:
        parser.error(f"no case {unknown[0]!r}; choose from {', '.join(known)}")
    if arguments.output and not arguments.output.is_dir():
        parser.error(f"{arguments.output} is not a directory")
    for case in arguments.cases or known:
        print(inspect.getdoc(known[case]), table(case, arguments.output), sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()
