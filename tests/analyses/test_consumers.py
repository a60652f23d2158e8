# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What a cgroup's path tells of its unit and its container."""

import pytest

from seekscope.analyses.consumers import short_name

ID = "0123456789abcdef" * 4
POD = "0f6c1b2e-5d3a-4c8b-9e7f-1a2b3c4d5e6f"


@pytest.mark.parametrize(
    ("cgroup", "name"),
    [
        ("/", "/"),
        ("/batch/nightly", "/batch/nightly"),
        (
            "/system.slice/system-postgresql.slice/postgresql@15-main.service",
            "postgresql@15-main.service",
        ),
        (
            "/user.slice/user-1000.slice/user@1000.service/app.slice/backup.service",
            "backup.service",
        ),
        (f"/system.slice/docker-{ID}.scope", "container 0123456789ab"),
        (f"/docker/{ID}", "container 0123456789ab"),
        (f"/machine.slice/libpod-{ID}.scope/container", "container 0123456789ab"),
        (
            f"/kubepods.slice/kubepods-pod{POD}.slice/cri-containerd-{ID}.scope",
            "container 0123456789ab",
        ),
        (f"/kubepods/burstable/pod{POD}/{ID}", "container 0123456789ab"),
        ("/lxc.payload.web/system.slice/nginx.service", "container web"),
        ("/machine.slice/systemd-nspawn@build.service/payload", "container build"),
        ("/jail/www", "jail www"),
    ],
)
def test_a_cgroup_is_called_after_its_container_or_else_its_unit(cgroup, name):
    assert short_name(cgroup) == name
