# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Giving a ZFS dataset records of the size in which its files are overwritten."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.overwrites import amplified_files
from seekscope.base.units import power_of_two_below
from seekscope.remedies.actions import RunCommand, device_word
from seekscope.remedies.remedy import Remedy
from seekscope.remedies.snapshots import snapshot_cost

_LEAST_KIB = 4


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy, with the largest power of two that the worst file's writes fill."""
    files = assessment.of(amplified_files)
    if not files.height:
        return None
    kib = max(power_of_two_below(files["written"][0] // files["writes"][0] // 1024), _LEAST_KIB)
    return Remedy(
        id="record-size",
        summary=f"Use records of {kib} KiB. Then stop the program, and replace each file by a "
        "copy made with dd, as cp may only clone the old records.",
        action=RunCommand(f"zfs set recordsize={kib}K {device_word(assessment.manifest)}"),
        new_files_only=True,
        caveat="It is for every new file of the dataset, and small records compress less and "
        f"scatter more. {snapshot_cost(assessment, 'The copies')}",
    )
