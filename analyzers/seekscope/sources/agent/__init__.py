# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The agent: the sh program that does the work on a traced host, and the connection to it."""
