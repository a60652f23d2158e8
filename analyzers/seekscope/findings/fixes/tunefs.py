# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""UFS's expected file size and files per directory.

They limit only how many directories are made in a row with no files, and do nothing for an
ordinary untar. So they are priced only on a recording, which has the true order of creation.
"""

from seekscope.findings.finding import Fix
from seekscope.findings.predictor import Predictor
from seekscope.findings.proposal import Gain, Proposal


def propose(predictor: Predictor) -> Proposal | None:
    """Price the recorded workload with the tunables set to what it really made."""
    policy, scenario = predictor.policy, predictor.scenario
    if not (policy and scenario and scenario.recorded) or "avgfpdir" not in policy.tunables:
        return None
    files = scenario.workload.tree.filter(kind="file")
    if not files.height:
        return None
    size = max(int(files["size"].sum()) // files.height, 1)
    per_directory = -(-files.height // files["parent"].n_unique())
    tuned = policy.tuned({"avgfilesize": size, "avgfpdir": per_directory})
    before, after = (predictor.recorded_seconds(choice) for choice in (policy, tuned))
    return Proposal(
        Fix(
            id="tunefs",
            summary="Unmount, and tell UFS what to expect of each new directory.",
            command=f"tunefs -f {size} -s {per_directory} {predictor.device}",
            new_files_only=True,
        ),
        Gain("read", before, after),
    )
