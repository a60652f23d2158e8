# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The scanner: a program that walks a tree and writes what it finds to stdout.

It is sent as text to an interpreter, here or on another host. So these modules import only each
other and the standard library, and run on Python 3.8.
"""
