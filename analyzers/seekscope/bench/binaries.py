# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The kernel and modules that a side runs, and their build ids."""

from collections.abc import Mapping
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.bench.side import Side
from seekscope.lab.kernels import Kernel
from seekscope.sources.kernel.binary import open_binary

_KERNEL = "kernel"


def binaries_of(side: Side, kernel: Kernel) -> dict[str, Path]:
    """Return the kernel, the file system's module and any replaced modules, by name."""
    # A build tree has the kernel with its symbols, which the boot image lacks.
    unstripped = Path(side.kernel or "", "vmlinux")
    binaries = {_KERNEL: unstripped if unstripped.is_file() else kernel.image}
    driver = side.filesystem.driver
    stock = kernel.modules.glob(f"kernel/fs/{driver}/{driver}.ko*") if kernel.modules else ()
    for path in [*stock, *side.module_paths]:
        if not path.is_file():
            raise SeekscopeError(f"no module {printable(path)}", "Build it first.")
        binaries[printable(path.name.partition(".")[0])] = path
    return binaries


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


def running_build_ids(listing: Path) -> dict[str, str | None]:
    """Return the build ids that job.sh read from the running kernel and wrote to `listing`."""
    rows = (printable(line).partition(" ") for line in listing.read_bytes().splitlines())
    return {name: build_id or None for name, _, build_id in rows}


def check_build_ids(named: Mapping[str, str | None], running: Mapping[str, str | None]) -> None:
    """Refuse a guest that runs other code than its side names, since any patch would pass."""
    for name, wanted in named.items():
        if wanted and (found := running.get(name)) and found != wanted:
            raise SeekscopeError(
                f"the guest's {name} has build id {found}, not the {wanted} that was named",
                "Check that the boot image, vmlinux and the modules come from one build.",
            )
