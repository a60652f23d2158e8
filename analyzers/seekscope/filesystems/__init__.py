# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What seekscope knows about each type of file system, and the commands of each operating system.

No other package tests a type's name: it asks the `FileSystem` that `filesystem_of` returns. To add
a type, subclass `FileSystem` in a module here and list the class in known.py.
"""
