# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Array steps that NumPy has no single call for."""

import numpy as np
from numpy.typing import NDArray


def expand_counts(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return, for runs of these lengths laid end to end, each item's run and its place in it.

    The counts [2, 0, 3] give [0, 0, 2, 2, 2] and [0, 1, 0, 1, 2].
    """
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) - (np.cumsum(counts) - counts)[runs]
