# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `relayout` command."""

from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.base.units import parse_size
from seekscope.cli.options import DiskOption, HostOption, JsonFlag, SpanOption, argument, option


def command(
    # Not a Path, which would turn an unset shell variable into the working directory.
    path: Annotated[str, argument("PATH", "A directory, or one file.")],
    order: Annotated[
        str, option("--order walk|name|FILE", "Tar's order, that of names, or a recording's.")
    ] = "walk",
    dry_run: Annotated[bool, option("--dry-run -n", "Only show the plan.")] = False,
    yes: Annotated[bool, option("--yes -y", "Move without asking.")] = False,
    rate: Annotated[
        str, option("--rate SIZE", "The most to move in a second; 0 for no limit.")
    ] = "64M",
    unshare: Annotated[
        bool, option("--unshare", "Also move blocks that reflinks or snapshots share.")
    ] = False,
    host: HostOption = None,
    disk: DiskOption = None,
    span: SpanOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Move file data into reading order, while it is in use.

    It needs root, and ext4, XFS, btrfs or ZFS. Contents, inode numbers and times stay as they are.
    """
    from seekscope.relayout.moves import Relayout
    from seekscope.relayout.output import run_relayout
    from seekscope.relayout.readers import Reader

    if not path:
        raise SeekscopeError("PATH is empty", "Name a directory.")
    job = Relayout(
        path=Path(path),
        reader=Reader(order),
        host=host,
        unshare=unshare,
        rate=parse_size(rate) or None,
        disk=disk,
        span=span,
    )
    run_relayout(job, dry_run=dry_run, yes=yes, as_json=as_json)
