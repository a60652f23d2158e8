# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Saying what was copied, and how to put the copy in the tree's place."""

from seekscope.base.escape import printable, shell_word
from seekscope.base.units import format_bytes, format_count
from seekscope.copy.copier import FinishedCopy


def show_copy(copy: FinishedCopy, host: str | None) -> None:
    """Print the result. The commands are one unwrapped line, which stops at the first failure."""
    directories = format_count(copy.directories, "directory", "directories")
    print(
        f"Copied {format_count(copy.files, 'file')} and {directories} "
        f"({format_bytes(copy.size)}) to {printable(copy.destination)}."
    )
    if copy.backup_name is None:
        print(f"{printable(copy.tree)} is a mount point, so the copy cannot be moved to its place.")
        return
    place = f" on {host}" if host else ""
    print(f"To put the copy in the tree's place, run as root{place}, before its writers start:")
    print(f"\n    {' && '.join(_swap_commands(copy, copy.backup_name))}\n")
    if not copy.beside_tree:
        print("Relative links that lead out of the tree will then start from the copy's parent.")
    if copy.mounts:
        print("The mounts below the tree move with the old tree. Mount them again in the copy.")


def _swap_commands(copy: FinishedCopy, backup_name: bytes) -> list[str]:
    tree, new, old = map(shell_word, (copy.tree, copy.destination, backup_name))
    if copy.beside_tree:
        commands = [f"mv {tree} {old}", f"mv {new} {tree}"]
        before, after = f"{tree} {new}", f"{old} {tree}"
    else:
        commands = [f"mv {tree} {old}", f"ln -s {new} {tree}"]
        before, after = tree, old
    if copy.locks:
        commands = [f"chattr -{copy.locks} {before}", *commands, f"chattr +{copy.locks} {after}"]
    # Run a second time, mv would move the copy into the old tree.
    return [f"test ! -e {old}", *commands]
