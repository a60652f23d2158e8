# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A stand-in for mounting ext4 on a kernel before 5.13."""

import os
import shutil


def use_old_mount(directory, monkeypatch):
    """Put a mount on PATH that makes the kernel refuse no_prefetch_block_bitmaps."""
    (tools := directory / "old-mount").mkdir()
    (tools / "mount").write_text(
        f"""#!/bin/sh
case $* in *no_prefetch_block_bitmaps*) set -- -o not_in_this_kernel "$@" ;; esac
exec {shutil.which("mount")} "$@"
"""
    )
    (tools / "mount").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
