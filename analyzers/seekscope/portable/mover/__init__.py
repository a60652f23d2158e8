# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The program that moves files' blocks on Linux, a batch at a time. It needs root.

It writes only to donors: unnamed temporary files, which vanish with it. The kernel then gives a
donor's blocks to a user's file, in a way that a crash cannot leave half done.
"""
