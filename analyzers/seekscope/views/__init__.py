# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Results as people and programs see them: terminal, image, HTML, JSON, Markdown."""
