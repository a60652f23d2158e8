# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Redaction hides names and keeps what the analyses need."""

import msgspec

from seekscope.capture.manifest import Command, Disk, FileSystemInfo, Host, Manifest, Segment
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.redact import Redactor
from seekscope.capture.schema import frame


def test_equal_names_stay_equal_within_one_capture_only():
    names = frame(
        "names",
        {
            "name": [b"secret", b"..", b"secret", None, b"kswapd0"],
            "parent_name": [b"secret", None, None, None, None],
            "comm": [b"payroll", b"kworker/u8:1", b"jbd2/sda1-8", None, None],
        },
    )
    rows = Redactor().rows("names", names)
    first, dots, again, unknown, like_a_thread = rows["name"]
    assert first == again == rows["parent_name"][0] != b"secret"
    assert (dots, unknown) == (b"..", None)
    assert like_a_thread != b"kswapd0"
    assert rows["comm"][0] != b"payroll"
    assert rows["comm"][1:3].to_list() == [b"kworker/u8:1", b"jbd2/sda1-8"]
    assert Redactor().rows("names", names)["name"][0] != first


def test_a_process_that_is_named_like_a_kernel_thread_is_hidden():
    rows = frame("names", {"comm": [b"kworker/SECRET", b"jbd2/SECRET", b"kworker/1:SECRET"]})
    hidden = Redactor().rows("names", rows)["comm"]
    assert not any(b"SECRET" in comm for comm in hidden)
    assert hidden[1].startswith(b"jbd2/")  # The journal's writes are known by that.


def test_a_volume_loses_its_name_and_keeps_its_segments():
    whole = {"offset": 0, "length": 4096, "disk": 0, "disk_offset": 0}
    pool = FileSystemInfo(
        type="zfs",
        segments=[Segment(**whole, volume="member:serial-1")],
        volumes={"member:serial-1": [Segment(**whole)]},
    )
    original = Manifest(source="record", filesystem=pool, disks=[Disk(name="ada0")])
    hidden = Redactor().manifest(original).filesystem
    assert b"serial" not in msgspec.json.encode(hidden)
    assert hidden.volumes == {hidden.segments[0].volume: [Segment(**whole)]}
    assert hidden.segments[0].volume.startswith("member:")


def test_the_manifest_keeps_no_name():
    options = ["noatime", "acregmin=3", "lookupcache=none", "addr=10.1.2.3", "subvol=/secret"]
    original = Manifest(
        source="record",
        path="/srv/my secret",
        host=Host(name="secret-db", kernel="6.1"),
        filesystem=FileSystemInfo(type="nfs", mount_point="/", device="secret:/e", options=options),
        command=Command(argv=["/opt/secret", "--password=secret"], real=2),
        notices=[Notice(NoticeCode.OTHER, "Cannot read /srv/my secret on secret-db.")],
        not_recorded={"layout": "no /home/secret"},
    )
    manifest = Redactor().manifest(original)
    assert b"secret" not in msgspec.json.encode(manifest)
    assert manifest.filesystem.options == options[:3]
    assert (manifest.redacted, manifest.host.kernel, manifest.command.real) == (True, "6.1", 2)
    assert original.path == "/srv/my secret"
