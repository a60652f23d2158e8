# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading kernels and modules, and the patches that change them, without booting anything."""
