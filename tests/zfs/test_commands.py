# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The commands, and the fixes that they print, on pools of a FreeBSD machine that ssh reaches."""

import re
from pathlib import Path

import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.remedies.snapshots import shared_bytes
from seekscope.sources.scan.program import ScanOptions
from seekscope.sources.scan.scan import scan_tree
from tests.support.benches import side_file
from tests.support.freebsd import host, on_machine

pytestmark = [pytest.mark.freebsd, pytest.mark.timeout(1800)]

POOL = "seekscope-live"
TOP = f"/tmp/{POOL}"
TABLE = f"{TOP}/it's a table"
OVERWRITE = f"""
    for step in $(seq 60); do
        dd if=/dev/urandom of="$1" bs=128k count=1 seek=$((step * 37 % 128)) conv=notrunc
        [ $((step % 4)) != 0 ] || zpool sync {POOL}
    done"""


@pytest.fixture
def pool(request):
    script = f"""disk=$(mdconfig -t swap -s $1) && echo $disk &&
        zpool create -o ashift=12 -m none {POOL} $disk &&
        zfs create -o mountpoint={TOP} {POOL}/data"""
    disk = on_machine(script, getattr(request, "param", "256m")).decode().strip()
    yield
    on_machine(f"zpool destroy -f {POOL}; mdconfig -du {disk}")


def score(cli, path=TOP):
    return cli("score", path, "--host", host(), "--disk", "hdd", "--json").json


def fixes_of(report, name):
    (finding,) = [each for each in report["findings"] if each["id"] == name]
    return {fix["id"]: fix for fix in finding["fixes"]}


def used_by_snapshots():
    return int(on_machine(f"zpool sync {POOL}; zfs get -Hpo value usedbysnapshots {POOL}/data"))


@pytest.mark.usefixtures("pool")
def test_zfs_rewrite_joins_a_file_and_takes_the_space_that_it_says(cli):
    on_machine(f'dd if=/dev/urandom of="$1" bs=128k count=128; zpool sync; {OVERWRITE}', TABLE)
    on_machine(f"zfs snapshot {POOL}/data@kept")
    before = score(cli, TABLE)
    fix = fixes_of(before, "cow-fragmentation")["rewrite-files"]
    on_machine(fix["command"])
    after = score(cli, TABLE)
    assert after["findings"] == []
    assert after["layout"]["walk_seconds"] < before["layout"]["walk_seconds"] / 1.5
    said = float(re.search(r"up to ([\d.]+) MiB", fix["caveat"])[1])
    assert used_by_snapshots() == pytest.approx(said * (1 << 20), rel=0.02)


@pytest.mark.usefixtures("pool")
def test_relayout_rewrites_a_scattered_tree_and_changes_nothing_else(cli):
    script = f"""cd {TOP} && mkdir d0 d1 d2 d3 d4 && ln -s d0 link
        for step in $(seq 300); do
            dd if=/dev/urandom of="d$((step % 5))/file $step" bs=12k count=1
            [ $((step % 10)) != 0 ] || dd if=/dev/urandom of=other$step bs=2m count=1
            [ $((step % 10)) != 0 ] || zpool sync {POOL}
        done; rm other*"""
    listing = (
        f"cd {TOP} && find -s . -type f -exec stat -f '%i %l %Fm %Fc %p %N' {{}} + -exec md5 {{}} +"
    )
    on_machine(script)
    before, command = (
        on_machine(listing),
        ("relayout", TOP, "--host", host(), "--disk", "hdd", "--json"),
    )
    result = cli(*command, "--yes").json
    assert (result["moved"]["files"], result["left_alone"]) == (300, {})
    assert result["moved"]["gain"] == pytest.approx(result["planned"]["gain"], rel=0.25)
    assert on_machine(listing) == before


@pytest.mark.usefixtures("pool")
def test_a_clone_shares_its_origin_and_a_snapshot_is_refused(cli):
    on_machine(f"""dd if=/dev/urandom of={TOP}/file bs=128k count=3; zfs snapshot {POOL}/data@origin
        zfs clone -o mountpoint={TOP}/clone {POOL}/data@origin {POOL}/clone""")
    with scan_tree(Path(TOP, "clone"), ScanOptions(host=host(), space=False)) as scan:
        assert shared_bytes(Assessment(scan)) >= 3 << 17
    cli("score", f"{TOP}/.zfs/snapshot/origin", "--host", host()).assert_refused("ZFS snapshot")


@pytest.mark.usefixtures("pool")
def test_atime_is_switched_off_by_its_property(cli, tmp_path):
    on_machine(f"zfs set atime=on relatime=off {POOL}/data; cp -R /etc/rc.d {TOP}")
    cli("score", TOP, "--host", host(), "-o", tmp_path / "scan.seek")
    (fix,) = cli("fix", tmp_path / "scan.seek", "--only", "noatime", "--json").json["fixes"]
    on_machine(fix["command"])
    assert on_machine(f"zfs get -Ho value atime {POOL}/data") == b"off\n"


@pytest.mark.parametrize("pool", ["1100m"], indirect=True)  # A smaller one keeps more in reserve.
@pytest.mark.usefixtures("pool")
def test_a_full_pool_is_named_and_its_space_listed(cli):
    assert score(cli)["findings"] == []
    settings = "compression=off checksum=off recordsize=1m"
    on_machine(f"zfs set {settings} {POOL}/data; cat /dev/zero >{TOP}/large; zpool sync {POOL}")
    fix = fixes_of(score(cli), "pool-nearly-full")["free-pool-space"]
    assert b"USEDSNAP" in on_machine(fix["command"])


@pytest.mark.usefixtures("pool")
def test_gang_blocks_and_other_datasets_are_accounted_for():
    script = f"""set -e; knob=vfs.zfs.metaslab.force_ganging; old=$(sysctl -n $knob ${{knob}}_pct)
        zfs create {POOL}/data/below; echo text >{TOP}/below/hidden
        sysctl $knob=65536 ${{knob}}_pct=100 >&2
        dd if=/dev/urandom of={TOP}/ganged bs=128k count=11; zpool sync {POOL}
        set -- $old; sysctl $knob=$1 ${{knob}}_pct=$2 >&2"""
    on_machine(script)
    with scan_tree(Path(TOP), ScanOptions(host=host())) as scan:
        extents, names = scan.table("extents"), scan.table("files")["name"].to_list()
    assert (sorted(names), scan.manifest.skipped) == (
        [b"", b"below", b"ganged"],
        {"other mounts": 1},
    )
    own = extents.filter(file=names.index(b"ganged"))
    # Each of a gang's three members is rounded up to a sector.
    assert 11 << 17 <= own.filter(role="data")["length"].sum() <= 11 * (140 << 10)
    assert own.filter(role="indirect").height == 11 + 1


def test_a_review_counts_the_second_copy_of_each_block(cli, tmp_path):
    sides = [
        side_file(tmp_path / f"{name}.toml", "zfs", host=host(), size="1G", mkfs_options=options)
        for name, options in [("base", ["-O", "copies=1"]), ("candidate", ["-O", "copies=2"])]
    ]
    flags = ["--workload", "srctree", "--scale", "0.01", "--runs", "3", "--json"]
    result = cli("review", "--base", sides[0], "--candidate", sides[1], *flags).json
    extents = next(each for each in result["metrics"] if each["name"] == "srctree.alloc.extents")
    assert (result["complete"], extents["percent"]) == (True, 100)
    assert result["faults"] == {"base": [], "candidate": []}
    assert b"seekscope-" not in on_machine("zpool list -H")
