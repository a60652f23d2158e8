# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `order` command."""

from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import DiskOption, SpanOption, argument, option


def command(
    # Not a Path, which would drop the "./" that a user may want in the names.
    path: Annotated[str, argument("PATH", "A directory.")],
    null: Annotated[bool, option("--null -0", "End each name with NUL, not a newline.")] = False,
    prefetch: Annotated[
        bool, option("--prefetch", "Also read ahead of the program that takes the list.")
    ] = False,
    disk: DiskOption = None,
    span: SpanOption = None,
) -> None:
    """List a tree in disk order, for tar and other backup tools.

    \b
    seekscope order -0 --prefetch DIR |
      tar --null --no-recursion --sparse --acls --xattrs -T - -cf DIR.tar
    """
    from seekscope.order.output import show_order

    if not path:  # An unset shell variable must not back up the working directory.
        raise SeekscopeError("PATH is empty", "Name a directory.")
    show_order(path, disk, span, null=null, prefetch=prefetch)
