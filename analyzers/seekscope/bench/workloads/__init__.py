# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The standard workloads, one a module. Its docstring's first line describes it, and it has:

    Parameters   a msgspec struct of what --set may change
    EXERCISES    a regular expression for the "file:function" places that it puts to work
    plan(scale, seed, parameters) -> Plan

Phases are POSIX sh, so they run alike on Linux, on FreeBSD and where Python is slow or absent.
"""
