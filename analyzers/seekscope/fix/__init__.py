# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`fix`: ranking remedies, trying them, applying them and undoing them."""
