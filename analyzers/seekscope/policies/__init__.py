# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Allocation policies: the class that users subclass, what it can see, and the built-in ones."""
