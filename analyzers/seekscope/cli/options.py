# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Arguments and flags that several commands share, so that they read the same everywhere."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(usage: str, about: str, **settings: Any) -> Any:
    """Return Typer's option for a `usage` such as "-o --output FILE" or "--force"."""
    names = [word for word in usage.split() if word.startswith("-")]
    metavar = next((word for word in usage.split() if word not in names), None)
    return typer.Option(*names, metavar=metavar, help=about, **settings)


def argument(metavar: str, about: str, **settings: Any) -> Any:
    """Return Typer's positional argument."""
    return typer.Argument(metavar=metavar, help=about, **settings)


JsonFlag = Annotated[bool, option("--json", "Print the result as JSON.")]
DetailsFlag = Annotated[bool, option("--details", "Show every finding, fix and figure.")]
ForceFlag = Annotated[bool, option("--force", "Replace an existing output file.")]
DiskOption = Annotated[
    str | None,
    option(
        "--disk NAME|FILE",
        "Disk model: hdd, ssd, remote, hdd-uncached, barracuda-2lp, dtla-307045, st32171w, or a "
        "TOML file such as calibrate writes. By default it follows the real device.",
    ),
]
SpanOption = Annotated[
    str | None,
    option(
        "--span SIZE",
        "Size of the modelled disk, if the real disk or image is to cover only its start.",
    ),
]
FailOnOption = Annotated[
    list[str] | None,
    option(
        "--fail-on CONDITION",
        "Exit with 1 on this finding id, on any finding, from this severity up, or past a "
        "limit such as 'slowdown>3'. Repeatable.",
    ),
]
InputsArgument = Annotated[
    list[Path], argument("INPUT...", "Captures, spools or other tools' traces; - for stdin.")
]
ColumnsOption = Annotated[
    str | None,
    option(
        "--columns SPEC",
        "The columns of a CSV trace and their units, in order or by header: "
        "'time:us,-,op,offset:bytes,size:bytes' or 'time=ts:ms,offset=lba:sectors,...'.",
    ),
]


ScaleOption = Annotated[float, option("--scale X", "The workload's size; 1 is full size.")]
SeedOption = Annotated[int, option("--seed N", "The first run's seed. Each run has the next.")]
SetOption = Annotated[
    list[str] | None, option("--set NAME=VALUE", "A workload's parameter. May be repeated.")
]
TimeoutOption = Annotated[
    str | None, option("--timeout TIME", "The longest that a boot or one run may take.")
]
CapturesOption = Annotated[
    Path | None, option("--captures DIR", "Keep each run's capture in this directory.")
]


# Not checked here, as it may be another host's.
WatchedPath = Annotated[
    Path | None,
    argument("PATH", "A directory. By default, every disk's file systems.", readable=False),
]
AlsoOption = Annotated[
    list[Path] | None,
    option("--also PATH", "Also trace the requests of this file system.", readable=False),
]
HostOption = Annotated[str | None, option("--host HOST", "Work on this host, over ssh.")]
BackendOption = Annotated[str, option("--backend NAME", "auto, bcc, bpftrace or dtrace.")]
ProbesOption = Annotated[
    str | None, option("--probes LIST", "Any of io,alloc,names,nfs; all by default.")
]


def comma_separated(*values: str | None) -> tuple[str, ...]:
    """Return the words of an option that takes a list, and may be repeated."""
    return tuple(word.strip() for value in values if value is not None for word in value.split(","))


ProcessFilter = Annotated[
    list[str] | None, option("--process NAME|PID,...", "Only these processes.")
]
PathFilter = Annotated[
    list[str] | None, option("--path PATH", "Only this file, or all below this directory.")
]
FileSystemOption = Annotated[
    str | None, option("--filesystem PATH", "Of a capture's several, the one that holds PATH.")
]
CgroupFilter = Annotated[
    list[str] | None,
    option("--cgroup NAME,...", "Only these cgroups, systemd units, containers or jails."),
]
