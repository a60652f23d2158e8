# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `bench` command."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.cli.options import (
    CapturesOption,
    DiskOption,
    ForceFlag,
    JsonFlag,
    ScaleOption,
    SeedOption,
    SetOption,
    SpanOption,
)

if TYPE_CHECKING:
    from seekscope.bench.side import Side


def _list(wanted: bool) -> None:
    if wanted:
        from seekscope.bench.output import show_workloads

        show_workloads()
        raise typer.Exit


def command(
    name: Annotated[
        str, typer.Argument(metavar="WORKLOAD", help="A standard workload, or a TOML file.")
    ],
    scale: ScaleOption = 1,
    assignments: SetOption = None,
    runs: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="How often to run it.")
    ] = 1,
    seed: SeedOption = 1,
    side_file: Annotated[
        Path | None,
        typer.Option("--side", metavar="FILE", help="A side, as for review. Options override it."),
    ] = None,
    fs: Annotated[
        str | None,
        typer.Option(
            metavar="TYPE", help="ext4 (the default), ext2, ext3, xfs, btrfs, nfs, ufs or ext2fs."
        ),
    ] = None,
    size: Annotated[
        str | None, typer.Option("--size", metavar="SIZE", help="Of the file system (16G).")
    ] = None,
    mkfs_options: Annotated[str | None, typer.Option(metavar="WORDS", help="For mkfs.")] = None,
    mount_options: Annotated[str | None, typer.Option(metavar="LIST", help="For mount.")] = None,
    delay: Annotated[str | None, typer.Option(metavar="TIME", help="NFS's round trip.")] = None,
    kernel: Annotated[
        str | None, typer.Option(metavar="PATH", help="Run in a guest with this Linux kernel.")
    ] = None,
    modules: Annotated[
        list[str] | None,
        typer.Option("--module", metavar="FILE", help="Replace a module of the guest's kernel."),
    ] = None,
    host: Annotated[
        str | None, typer.Option("--host", metavar="HOST", help="Run on this host, over ssh.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(metavar="PATH", help="ERASE this unmounted device and use it.")
    ] = None,
    confirm: Annotated[
        str | None, typer.Option(metavar="PATH", help="The device again, in place of a prompt.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save JSON, for compare.")
    ] = None,
    captures: CapturesOption = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    _: Annotated[
        bool, typer.Option("--list", help="List the workloads.", callback=_list, is_eager=True)
    ] = False,
) -> None:
    """Run a seeded workload on a scratch file system.

    Each phase starts cold, and is timed and traced. The file system lies on a sparse image, which
    is removed afterwards. It needs root, except in a guest.
    """
    from seekscope.base.output import check_output
    from seekscope.bench.output import show_bench
    from seekscope.bench.runner import Method, capture_paths, check_run, open_runner
    from seekscope.bench.workload import check_parameters, find_workload, parse_assignments
    from seekscope.render.console import notice, save_json

    workload = find_workload(name)
    side = _side(
        side_file, fs=fs, size=size, mkfs_options=mkfs_options, mount_options=mount_options,
        delay=delay, kernel=kernel, modules=modules, host=host,
    )  # fmt: skip
    parameters = parse_assignments(assignments or [])
    check_parameters([workload], [*parameters, *side.parameters])
    method = Method(scale=scale, parameters=parameters, disk=disk, span=span)
    check_run(workload, side, method)
    if output:
        check_output(output, force=force)
    seeds = range(seed, seed + runs)
    kept = capture_paths(captures, workload, seeds, force=force)
    if device:
        _confirm_erasure(device, confirm, side)
    with open_runner(side, method, device) as runner, runner.start(workload, seeds) as series:
        notice(f"Starting {workload.name} on {side.fs}")
        series.wait()
        for number, one in enumerate(seeds, start=1):
            notice(f"Run {number} of {runs}, with seed {one}")
            series.run()
        bench = series.finish(kept)
    if output:
        save_json(bench, output, force=force)
    show_bench(bench, as_json=as_json)


def _side(path: Path | None, **options: object) -> "Side":
    from msgspec.structs import replace

    from seekscope.bench.side import Side, check_side, read_side
    from seekscope.filesystems.filesystem import DEFAULT_TYPE

    given = {name: value for name, value in options.items() if value not in (None, [])}
    side = replace(read_side(path) if path else Side(fs=DEFAULT_TYPE), **given)
    check_side(side)
    return side


def _confirm_erasure(device: str, confirmation: str | None, side: "Side") -> None:
    if side.kernel or side.size:
        raise SeekscopeError("a real device goes with neither a guest nor a size", "Drop one.")
    if not device.startswith("/"):
        raise SeekscopeError(f"{printable(device)} is not a full path", "Write it like /dev/sdb1.")
    if confirmation is None and sys.stdin.isatty():
        place = printable(device) + (f" on {printable(side.host)}" if side.host else "")
        print(f"This erases {place}. Type its path to go on: ", end="", file=sys.stderr, flush=True)
        confirmation = sys.stdin.readline().strip()
    if confirmation != device:
        raise SeekscopeError(
            f"erasing {printable(device)} was not confirmed",
            f"Nothing was written. To go on, add --confirm {shell_word(device)}",
        )
