# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Arguments and flags that several commands share, so that they read the same everywhere."""

from pathlib import Path
from typing import Annotated

import typer

InputArgument = Annotated[
    Path,
    typer.Argument(
        metavar="INPUT", help="A capture, a spool or another tool's trace; - for stdin."
    ),
]
PathArgument = Annotated[Path, typer.Argument(metavar="PATH", help="A directory.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ForceFlag = Annotated[bool, typer.Option("--force", help="Replace an existing output file.")]
DiskOption = Annotated[
    str | None,
    typer.Option(
        "--disk",
        metavar="NAME|FILE",
        help="Disk model: hdd, ssd, barracuda-2lp, dtla-307045, st32171w, or a TOML file. "
        "By default it follows the real device.",
    ),
]
SpanOption = Annotated[
    str | None,
    typer.Option(
        "--span",
        metavar="SIZE",
        help="Size of the modelled disk, if the real disk or image is to cover only its start.",
    ),
]
FailOnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--fail-on",
        metavar="CONDITION",
        help="Exit with 1 on this finding id, on any finding, from this severity up, or past a "
        "limit such as 'slowdown>20'. Repeatable.",
    ),
]
InputsArgument = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...", help="Captures, spools or other tools' traces; - for stdin."
    ),
]
ColumnsOption = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="SPEC",
        help="The columns of a CSV trace and their units, in order or by header: "
        "'time:us,-,op,offset:bytes,size:bytes' or 'time=ts:ms,offset=lba:sectors,...'.",
    ),
]


ScaleOption = Annotated[
    float, typer.Option("--scale", metavar="X", help="The workload's size; 1 is full size.")
]
SeedOption = Annotated[
    int, typer.Option("--seed", metavar="N", help="The first run's seed. Each run has the next.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A workload's parameter. May be repeated."),
]
CapturesOption = Annotated[
    Path | None,
    typer.Option("--captures", metavar="DIR", help="Keep each run's capture in this directory."),
]


# Not checked here, as it may be another host's.
TracedPath = Annotated[Path, typer.Argument(metavar="PATH", help="A directory.", readable=False)]
HostOption = Annotated[
    str | None, typer.Option("--host", metavar="HOST", help="Work on this host, over ssh.")
]
BackendOption = Annotated[
    str, typer.Option("--backend", metavar="NAME", help="auto, bcc, bpftrace or dtrace.")
]
ProbesOption = Annotated[
    str | None,
    typer.Option("--probes", metavar="LIST", help="Any of io,alloc,names,nfs; all by default."),
]
