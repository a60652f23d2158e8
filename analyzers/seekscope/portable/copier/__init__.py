# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The programs that copy a tree: main.py on Linux, and freebsd.sh.

Both write records to stdout: a kind, a path and a detail, each ended by NUL. seekscope.copy.copier
lists the kinds. A record that cannot be written stops the copy, as its reader has gone.
"""
