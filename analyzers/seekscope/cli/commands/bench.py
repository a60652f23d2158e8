# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `bench` command."""

from pathlib import Path
from typing import Annotated

import typer

from seekscope.cli.options import (
    CapturesOption,
    DiskOption,
    ForceFlag,
    HostOption,
    JsonFlag,
    ScaleOption,
    SeedOption,
    SetOption,
    SpanOption,
    TimeoutOption,
    argument,
    option,
)


def _list(wanted: bool) -> None:
    if wanted:
        from seekscope.bench.output import show_workloads

        show_workloads()
        raise typer.Exit


def command(
    name: Annotated[str, argument("WORKLOAD", "A standard workload, or a TOML file.")],
    scale: ScaleOption = 1,
    assignments: SetOption = None,
    runs: Annotated[int, option("--runs N", "How many times to run it.", min=1, max=1000)] = 1,
    seed: SeedOption = 1,
    side_file: Annotated[
        Path | None, option("--side FILE", "A side's TOML file. Flags override it.")
    ] = None,
    fs: Annotated[
        str | None,
        option("--fs TYPE", "ext4 (the default), ext2, ext3, xfs, btrfs, zfs, nfs, ufs or ext2fs."),
    ] = None,
    size: Annotated[str | None, option("--size SIZE", "The file system's size (16G).")] = None,
    mkfs_options: Annotated[str | None, option("--mkfs-options WORDS", "Options for mkfs.")] = None,
    mount_options: Annotated[
        str | None, option("--mount-options LIST", "Options for mount.")
    ] = None,
    delay: Annotated[str | None, option("--delay TIME", "Round-trip time to add for NFS.")] = None,
    kernel: Annotated[
        str | None, option("--kernel PATH", "Run in a guest with this kernel.")
    ] = None,
    image: Annotated[
        str | None, option("--image FILE", "Run in a guest on this FreeBSD disk image.")
    ] = None,
    modules: Annotated[
        list[str] | None, option("--module FILE", "Replace a module of the guest's kernel.")
    ] = None,
    host: HostOption = None,
    device: Annotated[
        str | None, option("--device PATH", "ERASE this unmounted device and use it.")
    ] = None,
    confirm: Annotated[
        str | None, option("--confirm PATH", "Repeat the --device path to skip the prompt.")
    ] = None,
    output: Annotated[Path | None, option("--output -o FILE", "Save JSON, for compare.")] = None,
    captures: CapturesOption = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    timeout: TimeoutOption = None,
    force: ForceFlag = False,
    as_json: JsonFlag = False,
    _: Annotated[
        bool, option("--list", "List the workloads.", callback=_list, is_eager=True)
    ] = False,
) -> None:
    """Run a seeded workload on a scratch file system.

    Each phase starts with cold caches, and is timed and traced. The file system lies on a sparse
    image, which is removed afterwards. It needs root, except in a guest. Exits with 1 after a
    kernel warning, a failed fsck or wrong file contents.
    """
    from seekscope.base.output import check_output
    from seekscope.base.units import parse_duration
    from seekscope.bench.machines import confirm_erasure
    from seekscope.bench.output import show_bench
    from seekscope.bench.runner import (
        BenchOptions,
        capture_paths,
        check_runs,
        open_runner,
        run_bench,
    )
    from seekscope.bench.side import build_side
    from seekscope.bench.workload import find_workload, parse_assignments
    from seekscope.render.console import save_json

    workload = find_workload(name)
    side = build_side(
        side_file, fs=fs, size=size, mkfs_options=mkfs_options, mount_options=mount_options,
        delay=delay, kernel=kernel, modules=modules, host=host, image=image,
    )  # fmt: skip
    parameters = parse_assignments(assignments or [])
    limit = parse_duration(timeout) if timeout else None
    options = BenchOptions(scale=scale, parameters=parameters, disk=disk, span=span, timeout=limit)
    check_runs([workload], side, options)
    if output:
        check_output(output, force=force)
    seeds = range(seed, seed + runs)
    keep = capture_paths(captures, workload, seeds, force=force)
    if device:
        confirm_erasure(device, confirm, side)
    with open_runner(side, [workload], options, device) as runner:
        result = run_bench(runner, workload, seeds, keep)
    if output:
        save_json(result, output, force=force)
    show_bench(result, as_json=as_json)
    if any(run.faults for run in result.runs):
        raise typer.Exit(1)
