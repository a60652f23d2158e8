# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The built-in policies. A module holds one subclass of `Policy`, and gives it its name."""
