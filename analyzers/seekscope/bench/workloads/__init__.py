# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The standard workloads. Each module defines one subclass of `Planner`, and gives it its name.

`bench --list` shows the first line of the module's docstring. Phases are POSIX sh, so they run
alike on Linux, on FreeBSD and where Python is slow or absent.
"""
