# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The fixes that `fix` can price. Each module has `propose(predictor) -> Proposal | None`."""
