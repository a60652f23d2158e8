# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause

"""The release number."""

VERSION = "0.1.0"
