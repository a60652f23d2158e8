# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Reading the tree in the order in which it lies, which changes nothing on the disk."""

import dataclasses

from seekscope.findings import remedies
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal
from seekscope.order.disk_order import analyse_gain


def propose(predictor: Predictor) -> Proposal | None:
    """Price `seekscope order` against a plain walk."""
    gain = predictor.actual and predictor.actual.of(analyse_gain)
    if not gain:
        return None
    plain = predictor.as_it_lies
    return Proposal(
        remedies.disk_order(predictor.manifest),
        Gain("read", gain.plain_seconds, gain.ordered_seconds),
        (plain, dataclasses.replace(plain, in_disk_order=True)),
    )
