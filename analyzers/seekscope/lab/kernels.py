# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding a Linux kernel's image and modules, wherever a package or a build left them."""

import contextlib
import shutil
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import run_tool
from seekscope.base.streams import open_file

_IMAGES = ("boot/vmlinuz-*", "usr/lib/modules/*/vmlinuz", "arch/x86/boot/bzImage")
_REMEDY = (
    "Name an x86-64 bzImage, a kernel .deb, or a directory where one was unpacked, built or "
    "installed."
)
# The x86 boot protocol: a magic number, and a pointer to the version, relative to _SETUP_START.
_SETUP_START = 0x200
_HEADER = struct.Struct("<2x4s8xH")


@dataclass(frozen=True)
class Kernel:
    """A kernel that a guest can boot."""

    image: Path
    release: str  # As `uname -r` prints it.
    # The directory that holds lib/modules/RELEASE. None if the kernel has no modules.
    prefix: Path | None

    @property
    def modules(self) -> Path | None:
        """The directory of its modules."""
        return self.prefix / "lib/modules" / self.release if self.prefix else None

    def filesystem_modules(self, driver: str) -> list[Path]:
        """Return the module `driver` and those below fs/ that it needs, unless it is built in."""
        if not self.modules:
            return []
        for line in (self.modules / "modules.dep").read_text().splitlines():
            if line.startswith(f"kernel/fs/{driver}/{driver}.ko"):
                paths = reversed(line.replace(":", "").split())
                return [self.modules / path for path in paths if path.startswith("kernel/fs/")]
        return []


@contextlib.contextmanager
def open_kernel(path: Path) -> Iterator[Kernel]:
    """Yield the kernel in a bzImage, a .deb or a directory. Nothing at `path` is changed."""
    path = path.resolve()
    with temporary_directory() as work:
        if path.suffix == ".deb":
            run_tool(["dpkg-deb", "--extract", path, work / "package"], _REMEDY)
            path = work / "package"
        image = _only_image(path) if path.is_dir() else path
        release = _read_release(image)
        tree = path if path.is_dir() else image.parent.parent
        prefixes = (tree / "usr", tree, Path("/"))
        prefix = next((p for p in prefixes if _has_modules(p / "lib/modules" / release)), None)
        if prefix and not (prefix / "lib/modules" / release / "modules.dep").exists():
            prefix = _run_depmod(prefix, release, work)
        yield Kernel(image, release, prefix)


def _has_modules(directory: Path) -> bool:
    """Return whether `directory` holds modules. A package of headers makes it too, with none."""
    return (directory / "kernel").is_dir()


def _only_image(tree: Path) -> Path:
    for pattern in _IMAGES:
        images = sorted(tree.glob(pattern))
        if len(images) > 1:
            raise SeekscopeError(
                f"{printable(tree)} holds {len(images)} kernels",
                f"Name one, such as {printable(images[-1])}.",
            )
        if images and images[0].exists():
            return images[0]
    raise SeekscopeError(f"{printable(tree)} holds no kernel image", _REMEDY)


def _read_release(image: Path) -> str:
    if not image.is_file():
        raise SeekscopeError(f"no kernel at {printable(image)}", _REMEDY)
    with open_file(image) as file:
        setup = file.read(1 << 17)[_SETUP_START:]
    magic, pointer = _HEADER.unpack_from(setup.ljust(_HEADER.size))
    words = setup[pointer : pointer + 256].partition(b"\0")[0].split()
    if magic != b"HdrS" or not words or b"/" in words[0]:
        raise SeekscopeError(f"{printable(image)} is not a bootable Linux image", _REMEDY)
    return printable(words[0])


def _run_depmod(prefix: Path, release: str, work: Path) -> Path:
    """Return a prefix under `work` whose modules have an index, which an unpacked .deb lacks."""
    if not prefix.is_relative_to(work):
        modules = Path("lib/modules", release)
        shutil.copytree(prefix / modules, work / modules, symlinks=True)
        prefix = work
    run_tool(["depmod", "--basedir", prefix, release])
    return prefix
