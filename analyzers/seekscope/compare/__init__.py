# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`compare`: reading sets of measurements, and testing whether two differ."""
