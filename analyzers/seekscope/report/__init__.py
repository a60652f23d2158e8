# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`report` and `score`: the verdict, findings and figures of a capture."""
