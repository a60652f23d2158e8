# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Setting UFS's expected file size and files per directory.

They limit only how many directories are made in a row with no files, and do nothing for an
ordinary untar. So they are priced only on a recording, which has the true order of creation.
"""

from seekscope.analyses.assessment import Assessment
from seekscope.remedies.actions import RunCommand, device_word
from seekscope.remedies.predictor import Predictor
from seekscope.remedies.remedy import Forecast, Gain, Remedy


def offer(assessment: Assessment) -> Remedy | None:
    """Return the remedy that sets both to what the recorded workload really made."""
    predictor = assessment.of(Predictor)
    policy, scenario = predictor.policy, predictor.creation
    if not (policy and scenario and scenario.recorded) or "avgfpdir" not in policy.tunables:
        return None
    files = scenario.workload.tree.filter(kind="file")
    if not files.height:
        return None
    size = max(int(files["size"].sum()) // files.height, 1)
    per_directory = -(-files.height // files["parent"].n_unique())
    tuned = policy.tuned({"avgfilesize": size, "avgfpdir": per_directory})
    return Remedy(
        id="tunefs",
        summary="Unmount, and tell UFS what to expect of each new directory.",
        action=RunCommand(
            f"tunefs -f {size} -s {per_directory} {device_word(assessment.manifest)}"
        ),
        new_files_only=True,
        predict=lambda: Forecast(
            Gain("read", predictor.recorded_seconds(policy), predictor.recorded_seconds(tuned)),
            is_rough=True,
        ),
    )
