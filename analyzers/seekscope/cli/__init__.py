# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The command line. It parses arguments, and calls the package of each command."""
