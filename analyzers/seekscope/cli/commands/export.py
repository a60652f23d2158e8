# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `export` command."""

import enum
from pathlib import Path
from typing import Annotated

from seekscope.cli.options import ColumnsOption, ForceFlag, InputsArgument, option


class _Format(enum.StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    BLKTRACE = "blktrace"


def command(
    inputs: InputsArgument,
    kind: Annotated[_Format, option("--format", "What to write.", case_sensitive=False)],
    output: Annotated[
        Path, option("-o --output OUT", "A file, - for stdout, or Parquet's directory.")
    ],
    table: Annotated[
        str | None, option("--table NAME", "Only this table. By default: io, or all for Parquet.")
    ] = None,
    columns: ColumnsOption = None,
    force: ForceFlag = False,
) -> None:
    """Write a Parquet data set, a CSV file or a blktrace file."""
    from seekscope.export.export import export
    from seekscope.sources.open import open_inputs

    with open_inputs(inputs, columns=columns) as captures:
        export(captures, kind, table, output, force=force)
