# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Programs that are sent to another host as text. They use only Python 3.8's standard library."""
