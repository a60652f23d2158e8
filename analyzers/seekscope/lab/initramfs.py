# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Building a guest's initramfs: busybox, the init script and the drivers that it needs."""

import importlib.resources
import io
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.limits import MAX_PART_BYTES
from seekscope.base.programs import find_tool, run_tool
from seekscope.base.streams import open_stream, read_whole
from seekscope.lab.kernels import Kernel

_DRIVERS = ("virtio_pci", "virtio_blk", "9pnet_virtio", "9p", "overlay")
_MODULE_REMEDY = "Name a .ko file that was built for this kernel."


def read_modules(paths: Sequence[Path]) -> dict[str, bytes]:
    """Return the decompressed contents of each module, by the name in its .modinfo."""
    modules = {}
    for path in paths:
        with open_stream(path) as stream:
            raw = read_whole(stream, MAX_PART_BYTES)
        name = _module_name(raw)
        if not name:
            raise SeekscopeError(f"{printable(path)} is not a kernel module", _MODULE_REMEDY)
        modules[name] = raw
    return modules


def _module_name(raw: bytes) -> str | None:
    try:
        section = ELFFile(io.BytesIO(raw)).get_section_by_name(".modinfo")
        match = section and re.search(rb"(?:^|\0)name=(\w+)\0", section.data())
    except ELFError:
        return None
    return match[1].decode() if match else None


def write_initramfs(kernel: Kernel, replacements: Mapping[str, bytes], work: Path) -> None:
    """Build `work`/initramfs.cpio for `kernel`. `replacements` override drivers, by name."""
    root = work / "initramfs"
    (root / "bin").mkdir(parents=True)
    (root / "modules").mkdir()
    shutil.copy(_static_busybox(), root / "bin/busybox")
    script = importlib.resources.files("seekscope.lab").joinpath("guest_init.sh")
    (root / "init").write_bytes(script.read_bytes())
    (root / "init").chmod(0o755)
    if kernel.modules:
        (root / "has-modules").touch()
    for number, (name, raw) in enumerate(read_modules(_drivers(kernel)).items()):
        (root / f"modules/{number:02d}-{name}.ko").write_bytes(replacements.get(name, raw))
    archive = 'cd "$1" && find . | bin/busybox cpio -o -H newc >../initramfs.cpio'
    run_tool(["sh", "-c", archive, "sh", root])


def _static_busybox() -> str:
    path = find_tool("busybox")
    with open(path, "rb") as file:
        try:
            elf = ELFFile(file)
            usable = elf.get_machine_arch() == "x64" and not any(elf.iter_segments("PT_INTERP"))
        except ELFError:
            usable = False
    if not usable:
        raise SeekscopeError(
            f"{path} is not a static x86-64 program, which a guest needs",
            "On Debian: apt-get install busybox-static",
        )
    return path


def _drivers(kernel: Kernel) -> list[Path]:
    """Return the modules of _DRIVERS that are not built in, with dependencies, in load order."""
    if not kernel.prefix:
        return []
    where = ["--config", "/dev/null", "--dirname", str(kernel.prefix), "-S", kernel.release]
    lines = run_tool(
        ["modprobe", *where, "--all", "--show-depends", *_DRIVERS],
        f"A guest's kernel needs {', '.join(_DRIVERS)}, as modules or built in.",
    ).splitlines()
    paths = (line.removeprefix("insmod ").strip() for line in lines if line.startswith("insmod "))
    return [Path(path) for path in dict.fromkeys(paths)]
