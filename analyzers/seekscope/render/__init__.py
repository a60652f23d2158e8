# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Neutral blocks of output, and the renderers that draw them."""
