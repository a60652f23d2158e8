# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Making the kernel keep cached names for longer."""

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.name_cache import analyse_names
from seekscope.filesystems.systems import FREEBSD
from seekscope.remedies.actions import SetSysctl
from seekscope.remedies.remedy import Remedy

_GENTLE_PRESSURE = 50


def offer(assessment: Assessment) -> Remedy | None:
    """Return the sysctl that does so on the capture's system, unless it is set already."""
    manifest = assessment.manifest
    if assessment.filesystem.system is FREEBSD:
        limit, names = manifest.number("kern.maxvnodes"), assessment.of(analyse_names)
        wanted = 2 * max(limit, names.first_misses) if names and limit else None
        return Remedy(
            id="maxvnodes",
            summary="Allow more vnodes: a name is cached only while its vnode is.",
            action=SetSysctl("kern.maxvnodes", wanted) if wanted else None,
            only_by_name=True,
        )
    pressure = manifest.number("vm.vfs_cache_pressure")
    if pressure is not None and pressure <= _GENTLE_PRESSURE:
        return None
    return Remedy(
        id="cache-pressure",
        summary="Make the kernel keep names and inodes in preference to file data.",
        action=SetSysctl("vm.vfs_cache_pressure", _GENTLE_PRESSURE),
        only_by_name=True,
    )
