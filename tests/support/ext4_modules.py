# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""ext4.ko from Debian's source, without and with each example patch, built once into the cache."""

import fcntl
import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.guests import CACHE, kernel_tree
from tests.support.needs import REPOSITORY, need, need_tools

PATCHES = {path.stem: path for path in sorted(REPOSITORY.glob("contrib/patches/ext4-*.patch"))}


def ext4_modules():
    """The module for the stock guest kernel, by the name of its patch; "base" has none."""
    need_tools("apt-get", "gcc", "make", "patch")
    release = next(kernel_tree().glob("boot/vmlinuz-*")).name.removeprefix("vmlinuz-")
    headers = Path(f"/usr/src/linux-headers-{release}")
    need(headers.is_dir(), f"needs the package {headers.name}")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in PATCHES.values())).hexdigest()
    home = CACHE / "ext4" / f"{release}-{digest[:12]}"
    home.mkdir(parents=True, exist_ok=True)
    modules = {name: home / name / "ext4.ko" for name in ["base", *PATCHES]}
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "done").exists():
            with tempfile.TemporaryDirectory(dir=home) as work:
                _build(Path(work), headers, modules)
            (home / "done").touch()
    return modules


def _build(work, headers, modules):
    def run(*command):
        return subprocess.check_output(command, cwd=work, text=True)

    version = run("dpkg-query", "--show", "--showformat=${Version}", headers.name)
    package = "linux-source-" + ".".join(version.split(".")[:2])
    run("apt-get", "download", f"{package}={version}")
    run("dpkg-deb", "--extract", next(work.glob("*.deb")), "deb")
    run("tar", "-xf", f"deb/usr/src/{package}.tar.xz", "--strip-components=1", f"{package}/fs/ext4")
    for name, module in modules.items():
        if name in PATCHES:
            run("patch", "-p1", "-i", PATCHES[name])
        # Module BTF would need the kernel's own vmlinux, which the headers lack.
        run("make", "-sj2", "-C", headers, f"M={work}/fs/ext4", "CONFIG_DEBUG_INFO_BTF_MODULES=")
        module.parent.mkdir(exist_ok=True)
        shutil.copy(work / "fs/ext4/ext4.ko", module)
        if name in PATCHES:
            run("patch", "-Rp1", "-i", PATCHES[name])
