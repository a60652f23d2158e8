# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""seekscope order"""

from pathlib import Path
from typing import Annotated

import typer

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import DiskOption, SpanOption


def command(
    # Not a Path, which would drop the "./" that a user may want in the names.
    path: Annotated[str, typer.Argument(metavar="PATH", help="A directory.")],
    null: Annotated[
        bool, typer.Option("--null", "-0", help="End each name with NUL, not a newline.")
    ] = False,
    disk: DiskOption = None,
    span: SpanOption = None,
) -> None:
    """List a tree in disk order, for tar and other backup tools.

    \b
    seekscope order -0 DIR | tar --null --no-recursion -T - -cf DIR.tar
    """
    from seekscope.analyses.assessment import Assessment
    from seekscope.disk.models import select_model
    from seekscope.order.output import show_order
    from seekscope.render.console import progress_bar
    from seekscope.sources.scan.scan import list_tree

    if not path:  # An unset shell variable must not back up the working directory.
        raise SeekscopeError("PATH is empty", "Name a directory.")
    with progress_bar("Scanning") as progress:
        listing = list_tree(Path(path), progress=progress)
    model = select_model(listing.capture.manifest, disk, span)
    show_order(Assessment(listing.capture, model), listing, path, null=null)
