# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `copy` command."""

from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import HostOption, argument


def command(
    # Not Paths, which would turn an unset shell variable into the working directory.
    tree: Annotated[str, argument("TREE", "A directory.")],
    destination: Annotated[str, argument("DESTINATION", "The copy. It must not exist yet.")],
    host: HostOption = None,
) -> None:
    """Copy a tree faithfully, laid out in the order of a walk.

    It needs root, and the tree's writers stopped. It leaves the tree as it is, and prints the
    commands that put the copy in its place.
    """
    from seekscope.copy.copier import copy_tree
    from seekscope.copy.output import show_copy
    from seekscope.render.console import progress_bar

    if not (tree and destination):
        raise SeekscopeError(f"{'DESTINATION' if tree else 'TREE'} is empty", "Name a directory.")
    with progress_bar("Copying (KiB)") as progress:
        copy = copy_tree(tree, destination, host, progress)
    show_copy(copy, host)
