# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The JSON that `hyperfine --export-json` writes."""

from typing import Annotated

import msgspec

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import LARGEST
from seekscope.compare.sample import Sample

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=LARGEST)]


class _Result(msgspec.Struct):
    command: str
    times: Annotated[list[_Seconds], msgspec.Meta(min_length=1)]
    exit_codes: list[int | None] = []


class _Export(msgspec.Struct):
    results: Annotated[list[_Result], msgspec.Meta(min_length=1)]


def read_hyperfine(text: str, name: str) -> list[Sample]:
    """Return one sample for each command. hyperfine keeps only the real time of each run."""
    try:
        export = msgspec.json.decode(text, type=_Export)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise SeekscopeError(
            f"{name} is not JSON from bench or hyperfine ({error})",
            "Make it with `seekscope bench -o FILE` or `hyperfine --export-json FILE`.",
        ) from error
    return [_sample(result, f"{name}: {printable(result.command)}") for result in export.results]


def _sample(result: _Result, name: str) -> Sample:
    failed = any(code != 0 for code in result.exit_codes)
    warnings = [f"{name} includes runs that failed."] if failed else []
    return Sample(name, {"real": result.times}, warnings=warnings)
