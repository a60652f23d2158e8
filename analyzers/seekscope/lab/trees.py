# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Generating directory trees from a seed, and writing them to a disk or to a tar file."""

import errno
import functools
import io
import math
import os
import random
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.output import write_error
from seekscope.portable.inode_flags import InodeFlag, set_flag

# The ports tree on which Grigoriy Orlov measured the dirpref policy.
_PORTS_DIRS, _PORTS_FILES, _PORTS_CATEGORIES = 6596, 13868, 40
_SOURCE_DIRS, _SOURCE_FILES = 400, 6000
_MAX_SCALE = 1000
_MAX_FILE_BYTES = 1 << 20
_MTIME = 1_000_000_000


class PlannedEntry(NamedTuple):
    """A directory or a regular file. `path` is relative, and starts with the tree's name."""

    path: str
    is_dir: bool
    size: int = 0


@dataclass(frozen=True)
class TreePlan:
    """A tree's entries, depth first in the order of their creation. The first is the top."""

    entries: Sequence[PlannedEntry]

    @property
    def name(self) -> str:
        """The name of the top directory."""
        return self.entries[0].path

    @property
    def dirs(self) -> int:
        """The number of directories, the top one included."""
        return sum(entry.is_dir for entry in self.entries)

    @property
    def files(self) -> int:
        """The number of regular files."""
        return len(self.entries) - self.dirs

    @property
    def size(self) -> int:
        """The bytes in all files."""
        return sum(entry.size for entry in self.entries)


def ports_tree(scale: float = 1.0, seed: int = 0) -> TreePlan:
    """Plan ports/CATEGORY/PORT/...: at scale 1, 6,596 directories and 13,868 files of 1.8 KB."""
    dirs, files = _scaled(scale, _PORTS_DIRS, _PORTS_FILES)
    rng = random.Random(f"ports {seed}")
    count = min(math.ceil(_PORTS_CATEGORIES * math.sqrt(scale)), dirs // 4)
    categories = [f"ports/cat{number:02d}" for number in range(count)]
    port_dirs: list[str] = []
    wanted = dirs - 1 - count
    while len(port_dirs) < wanted:
        port = f"{rng.choice(categories)}/port{len(port_dirs):05d}"
        subdirs = ["files", "pkg", "patches"][: rng.choice((2, 3, 3))]
        port_dirs += [port, *(f"{port}/{subdir}" for subdir in subdirs)]
    del port_dirs[wanted:]
    # A log-normal with this median and spread has the mean of a real ports tree's files.
    return _plan(["ports", *categories], port_dirs, files, rng, median=870, spread=1.2, suffix="")


def source_tree(scale: float = 1.0, seed: int = 0) -> TreePlan:
    """Plan src/...: at scale 1, 400 directories and 6,000 files of 16 KB, most of many blocks."""
    dirs, files = _scaled(scale, _SOURCE_DIRS, _SOURCE_FILES)
    rng = random.Random(f"source {seed}")
    paths = ["src"]
    while len(paths) < dirs:
        parent = rng.choice(paths)
        if parent.count("/") < 5:
            paths.append(f"{parent}/dir{len(paths):03d}")
    return _plan([], paths, files, rng, median=8700, spread=1.1, suffix=".c")


def _scaled(scale: float, dirs: int, files: int) -> tuple[int, int]:
    if not 0 < scale <= _MAX_SCALE:
        raise SeekscopeError(
            f"a tree cannot have scale {scale:g}", f"Give a number above 0, up to {_MAX_SCALE}."
        )
    return max(4, round(dirs * scale)), max(4, round(files * scale))


def _plan(
    dirs_without_files: list[str],
    dirs_with_files: list[str],
    files: int,
    rng: random.Random,
    *,
    median: int,
    spread: float,
    suffix: str,
) -> TreePlan:
    """Return a tree of these directories, with `files` files of log-normal sizes among them."""
    entries = [PlannedEntry(path, is_dir=True) for path in dirs_without_files + dirs_with_files]
    parents = dirs_with_files[:files] + rng.choices(
        dirs_with_files, k=max(0, files - len(dirs_with_files))
    )
    for number, parent in enumerate(parents):
        size = min(math.ceil(rng.lognormvariate(math.log(median), spread)), _MAX_FILE_BYTES)
        entries.append(PlannedEntry(f"{parent}/f{number:05d}{suffix}", is_dir=False, size=size))
    return TreePlan(sorted(entries, key=lambda entry: entry.path.split("/")))


@functools.cache
def _noise() -> bytes:
    return random.Random("contents").randbytes(_MAX_FILE_BYTES)


def contents(entry: PlannedEntry) -> Iterator[bytes]:
    """Yield a file's bytes. They depend on its path, and do not compress."""
    start, left = zlib.crc32(os.fsencode(entry.path)) % _MAX_FILE_BYTES, entry.size
    while left:
        piece = _noise()[start : start + left]
        yield piece
        start, left = 0, left - len(piece)


def write_tar(tree: TreePlan, path: Path) -> None:
    """Write `tree` as a new tar file. One plan always gives the same bytes."""
    try:
        with tarfile.open(path, "x", format=tarfile.GNU_FORMAT) as archive:
            for entry in tree.entries:
                member = tarfile.TarInfo(entry.path)
                member.size, member.mtime = entry.size, _MTIME
                if entry.is_dir:
                    member.type, member.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(member, io.BytesIO(b"".join(contents(entry))))
    except OSError as error:
        raise write_error(path, error) from error


def write_tree(tree: TreePlan, under: Path, *, scatter: bool = False) -> Path:
    """Create `tree` inside `under` and return its top. Nothing is synced.

    With `scatter`, every directory gets chattr +T before it is filled. ext2/3/4 then send each
    subdirectory to another group, as FFS did before dirpref.
    """
    for entry in tree.entries:
        path = under / entry.path
        try:
            if entry.is_dir:
                path.mkdir()
                if scatter:
                    _mark_top_directory(path)
            else:
                with path.open("xb") as file:
                    file.writelines(contents(entry))
        except OSError as error:
            raise write_error(path, error) from error
    return under / tree.name


def _mark_top_directory(path: Path) -> None:
    """Set the flag of chattr +T on `path`. New subdirectories do not inherit it."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        set_flag(descriptor, InodeFlag.TOP_DIRECTORY)
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
            raise
        raise SeekscopeError(
            f"the file system of {printable(path)} has no chattr +T", "Use ext2, ext3 or ext4."
        ) from error
    finally:
        os.close(descriptor)
