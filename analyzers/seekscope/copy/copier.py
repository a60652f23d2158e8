# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running the copier of portable/copier, here or over ssh, and reading its records."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from importlib import resources

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.portable import PortableProgram
from seekscope.base.programs import Program, with_refusal
from seekscope.base.units import format_bytes, format_count
from seekscope.render.console import notice

_PARTS = "Copy the directories in it, or beside it, one by one."
_ELSEWHERE = "Name another destination."
# By the kind of record: the problem and its remedy.
_FAILURES = {
    "not-root": (
        "copying needs root, with CAP_SYS_ADMIN on Linux",
        "Run it with sudo or doas, outside any container. On a host, they must need no password.",
    ),
    "no-tree": ("cannot open the directory {path}: {detail}", ""),
    "exists": ("{path} already exists", _ELSEWHERE),
    "inside": ("{path} is inside the tree", _ELSEWHERE),
    "no-parent": ("cannot create {path}: {detail}", ""),
    "project": ("{path} would have to take its parent's project id", _ELSEWHERE),
    "append-only": ("{path} has chattr +a, so no copy in it can be renamed", _ELSEWHERE),
    "no-space": ("{path} needs {0}, and {1} is free", "Free some space, or name another disk."),
    "no-inodes": ("{path} needs {0} inodes, and {1} are free", "Free some, or name another disk."),
    "writer": ("process {detail} has {path} open for writing", "Stop it, and copy again."),
    "subvolume": ("{path} is a subvolume, which a copy would not be", _PARTS),
    "encrypted": ("{path} is encrypted, which a copy would not be", _PARTS),
    "verity": ("{path} is protected by fs-verity, which a copy would not be", _PARTS),
    "socket": ("{path} is a socket, which tar cannot copy", "Stop its server, or move it away."),
    "locked": ("the flags of {path} forbid renaming it or its copy", "Clear them with chflags."),
    "changed": ("{path} changed during the copy", "Stop the tree's writers, and copy again."),
    "replaced": ("another process replaced the unfinished copy {path}", _ELSEWHERE),
    "stopped": ("the copy of {path} was stopped by a signal", ""),
    "not-kept": (
        "the destination cannot keep the {detail} of {path}",
        "Name one on a file system that is made like the tree's.",
    ),
    "failed": ("cannot copy {path}: {detail}", ""),
}
_FIGURES: dict[str, Callable[[int], str]] = {"no-space": format_bytes, "no-inodes": format_count}
_NOTICES = {
    "mount": "{path} is another mount: only its mount point was copied.",
    "linked": "Hard links to names outside the tree were not kept: {detail}, such as {path}.",
    "left": "The unfinished copy {path} could not be removed.",
}


@dataclass
class FinishedCopy:
    """What was copied. Paths are absolute, and free of symbolic links."""

    tree: bytes = b""
    destination: bytes = b""
    # A free name beside the tree, unless the tree is a mount point.
    backup_name: bytes | None = None
    locks: str = ""  # chattr's letters for the flags that forbid renaming the tree.
    mounts: list[bytes] = field(default_factory=list)
    files: int = 0
    directories: int = 0
    size: int = 0

    @property
    def beside_tree(self) -> bool:
        """Whether the copy lies in the tree's own directory, and so can be renamed to its place."""
        return os.path.dirname(self.tree) == os.path.dirname(self.destination)


def copy_tree(
    tree: str, destination: str, host: str | None, progress: Callable[[int, int | None], None]
) -> FinishedCopy:
    """Copy `tree` to the new path `destination`. `progress` gets KiB done, and in all."""
    copy = FinishedCopy()
    with _start(tree, destination, host) as copier:
        for kind, path, detail in _records(copier):
            words = {"path": printable(path), "detail": printable(detail)}
            if kind in _FAILURES:
                figures = map(_FIGURES[kind], map(int, detail.split())) if kind in _FIGURES else ()
                problem, remedy = _FAILURES[kind]
                remedy = with_refusal(remedy, copier.root_refusal)
                place = f"{host}: " if host else ""
                raise SeekscopeError(place + problem.format(*figures, **words), remedy)
            if kind in _NOTICES:
                notice(_NOTICES[kind].format(**words))
            match kind:
                case "progress":
                    done, total = map(int, detail.split())
                    progress(done, total or None)
                case "mount":
                    copy.mounts.append(path)
                case "tree":
                    copy.tree, copy.locks = path, detail.decode()
                case "aside":
                    copy.backup_name = path
                case "copied":
                    copy.destination = path
                    copy.files, copy.directories, copy.size = map(int, detail.split())
                    return copy
        raise copier.failure(f"the copy of {printable(tree)}")


def _start(tree: str, destination: str, host: str | None) -> Program:
    with Program(["uname", "-s"], host) as uname:
        system = uname.stdout.readall().strip()
        if uname.wait():
            raise uname.failure("uname")
    if system == b"FreeBSD":
        script = (resources.files("seekscope.portable.copier") / "freebsd.sh").read_text("utf-8")
        return Program(["/bin/sh", "-c", script, "sh", tree, destination], host, as_root=True)
    if system != b"Linux":
        raise SeekscopeError(f"cannot copy on {printable(system)}", "It needs Linux or FreeBSD.")
    paths = {"tree": os.fsencode(tree), "destination": os.fsencode(destination)}
    return PortableProgram("copier.main", paths, host, as_root=True)


def _records(copier: Program) -> Iterator[tuple[str, bytes, bytes]]:
    rest = b""
    while block := copier.stdout.read(1 << 16):
        rest += block
        while rest.count(b"\0") >= 3:
            kind, path, detail, rest = rest.split(b"\0", 3)
            yield printable(kind), path, detail
