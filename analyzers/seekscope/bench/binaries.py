# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The kernel and modules that a side runs, and their build ids."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.bench.side import Side
from seekscope.lab.kernels import Kernel
from seekscope.sources.kernel.binary import open_binary

_KERNEL = "kernel"


def linux_binaries(side: Side, kernel: Kernel) -> dict[str, Path]:
    """Return the kernel, the file system's modules and any replaced modules, by name."""
    # A build tree has the kernel with its symbols, which the boot image lacks.
    unstripped = Path(side.kernel or "", "vmlinux")
    modules = [*kernel.filesystem_modules(side.filesystem.driver), *side.module_paths]
    return {_KERNEL: unstripped if unstripped.is_file() else kernel.image} | _by_name(modules)


def freebsd_binaries(side: Side) -> dict[str, Path]:
    """Return those of the kernel and its modules that are put into the side's image, by name."""
    binaries, modules = {}, side.module_paths
    for module in modules:
        if not re.fullmatch(r"[\w-]+\.ko", module.name, re.ASCII):
            raise SeekscopeError(f"{printable(module)} is not named NAME.ko", "Keep its own name.")
    if side.kernel:
        kernel = Path(side.kernel)
        binaries[_KERNEL] = kernel / "kernel" if kernel.is_dir() else kernel
        modules = [*kernel.glob(f"{side.filesystem.driver}.ko"), *modules]
    for path in (Path(side.image or ""), *binaries.values()):
        if not path.is_file():
            raise SeekscopeError(f"no file {printable(path)}", "Check the side's image and kernel.")
    return binaries | _by_name(modules)


def _by_name(modules: Sequence[Path]) -> dict[str, Path]:
    for path in modules:
        if not path.is_file():
            raise SeekscopeError(f"no module {printable(path)}", "Build it first.")
    return {printable(path.name.partition(".")[0]): path for path in modules}


def build_ids(binaries: Mapping[str, Path]) -> dict[str, str | None]:
    """Return each binary's build id, or None if it has none."""
    ids: dict[str, str | None] = {}
    for name, path in binaries.items():
        try:
            with open_binary(path) as binary:
                ids[name] = binary.build_id
        except SeekscopeError:
            if name != _KERNEL:
                raise
            ids[name] = None  # An image compressed with lz4 or lzo still boots.
    return ids


def running_build_ids(listing: bytes) -> dict[str, str | None]:
    """Return the build ids that job.sh read from the running kernel."""
    rows = (printable(line).partition(" ") for line in listing.splitlines())
    return {name: build_id or None for name, _, build_id in rows}


def check_build_ids(named: Mapping[str, str | None], running: Mapping[str, str | None]) -> None:
    """Refuse a guest that runs other code than its side names, since any patch would pass."""
    for name, wanted in named.items():
        if wanted and (found := running.get(name)) and found != wanted:
            raise SeekscopeError(
                f"the guest's {name} has build id {found}, not the {wanted} that was named",
                "Check that the boot image, vmlinux and the modules come from one build.",
            )
