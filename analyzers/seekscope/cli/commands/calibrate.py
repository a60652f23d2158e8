# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `calibrate` command."""

from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import ColumnsOption, ForceFlag, HostOption, JsonFlag, argument, option


def command(
    path: Annotated[
        Path,
        argument(
            "PATH|DEVICE|INPUT",
            "A directory or a device to time, or a capture or trace with latencies.",
            readable=False,
        ),
    ],
    output: Annotated[Path, option("--output -o FILE", "The disk file to write, for --disk.")],
    budget: Annotated[
        str | None,
        option("--budget TIME", "Read the device for at most this long; 60s by default."),
    ] = None,
    host: HostOption = None,
    columns: ColumnsOption = None,
    as_json: JsonFlag = False,
    force: ForceFlag = False,
) -> None:
    """Fit a disk model to a device, or to a recording of it.

    Timing a device needs root. It only reads, past the page cache, and should find the device idle.
    """
    from seekscope.base.output import check_output
    from seekscope.calibrate.calibration import calibrate_device, calibrate_recording, find_device
    from seekscope.calibrate.output import save_disk_file, show_calibration
    from seekscope.sources.device import parse_budget
    from seekscope.sources.open import open_input

    check_output(output, force=force)
    if host is not None or path.is_dir() or path.is_block_device() or path.is_char_device():
        if columns is not None:
            raise SeekscopeError("--columns is for a trace, not a device", "Leave it out.")
        seconds = parse_budget(budget or "60s")
        spec = calibrate_device(find_device(path, host), seconds)
    else:
        if budget is not None and path.exists():
            raise SeekscopeError(
                "--budget is for a device, not a recording",
                "Leave it out, or name a directory on the device.",
            )
        with open_input(path, columns=columns) as capture:
            spec = calibrate_recording(capture)
    save_disk_file(spec, output, force=force)
    show_calibration(spec, output, as_json=as_json)
