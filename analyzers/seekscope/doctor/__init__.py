# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`doctor`: what can be recorded on a host or in a kernel, and why not the rest."""
