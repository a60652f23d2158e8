# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replay historical slowdowns, and print the model beside what was reported, as Markdown."""

import argparse
import inspect
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from . import reports, synthetic

REPORTS = {"1": reports.mascott, "2": reports.orlov, "3": reports.evans}
SYNTHETIC = {"dirs-first": synthetic.dirs_first, "writers": synthetic.writers}


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """Return `rows` as a table. The first is its header."""
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def report_rows(speedups: Iterable[reports.Speedup]) -> Iterator[Sequence[str]]:
    """Yield a header, and a row for each of `speedups`."""
    yield "Old / new", "Reported, s", "Modelled, s", "Reported ratio", "Modelled ratio", "Miss"
    for speedup in speedups:
        yield (
            speedup.label,
            *(f"{old:.1f} / {new:.1f}" for old, new in (speedup.reported, speedup.modelled)),
            f"{speedup.reported_ratio:.2f}",
            f"{speedup.modelled_ratio:.2f}",
            speedup.miss,
        )


def main() -> None:
    """Replay the cases on the command line, or all."""
    known = {**REPORTS, **SYNTHETIC}
    parser = argparse.ArgumentParser(prog="scripts/replay-case", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(known)}; default all")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="save the layouts there")
    arguments = parser.parse_args()
    if unknown := [case for case in arguments.cases if case not in known]:
        parser.error(f"no case {unknown[0]!r}; choose from {', '.join(known)}")
    if arguments.output and not arguments.output.is_dir():
        parser.error(f"{arguments.output} is not a directory")
    for case in arguments.cases or known:
        if case in REPORTS:
            rows = report_rows(REPORTS[case](arguments.output))
        else:
            rows = SYNTHETIC[case](arguments.output)
        print(inspect.getdoc(known[case]), markdown_table(rows), sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()
