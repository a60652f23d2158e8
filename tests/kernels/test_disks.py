# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Both back ends in both modes on real drivers, against the kernel's counters.

The guest has two CPUs and room for 128. disks.sh is its job.
"""

import re

import polars as pl
import pytest

from seekscope.analyses.assessment import Assessment
from seekscope.analyses.io import analyse_io
from seekscope.capture.counters import SECTORS, summary_counters
from seekscope.sources.agent.script import agent_script
from seekscope.sources.open import open_input
from tests.support.guests import made_once, run_job, use_bpftrace
from tests.support.needs import REPOSITORY, need_tools

pytestmark = [pytest.mark.guest, pytest.mark.extended, pytest.mark.timeout(3600)]

WAYS = [f"{backend}-{mode}" for backend in ("bcc", "bpftrace") for mode in ("full", "summary")]
READS, SECTORS_READ, SECTORS_WRITTEN, FLUSHES = 3, 5, 9, 18
DEVICES = [
    "virtio-scsi-pci",
    "scsi-hd,drive=scsi,scsi-id=0",
    "scsi-hd,drive=path1,scsi-id=1",
    "scsi-hd,drive=path2,scsi-id=2",
    "nvme,drive=nvme,serial=plain,addr=10",
    "nvme-subsys,id=both",
    "nvme,serial=shared,subsys=both",
    "nvme,serial=shared,subsys=both",
    "nvme-ns,drive=shared,shared=on",
]


def boot(suite, directory):
    hardware = ["-smp", "2,maxcpus=128", *(word for each in DEVICES for word in ("-device", each))]
    for drive in ("scsi", "path1", "path2", "nvme", "shared"):
        image = directory / f"{drive.rstrip('12')}.img"
        with image.open("wb") as file:
            file.truncate(256 << 20)
        hardware += ["-drive", f"file={image},file.locking=off,format=raw,if=none,id={drive}"]
    (directory / "agent").write_bytes(agent_script())
    job = use_bpftrace(suite) + (REPOSITORY / "tests/kernels/disks.sh").read_text()
    run_job(job, directory, suite, timeout=3000, hardware=hardware)


@pytest.fixture(params=["stock", "trixie", "sid"])
def played(request, tmp_path_factory):
    need_tools("fio", "dmsetup", "mkfs.btrfs")
    suite = request.param
    return made_once(tmp_path_factory, f"disks-{suite}", lambda where: boot(suite, where))


def disks(played):
    """The name of each kind of disk."""
    return dict(line.split() for line in (played / "disks").read_text().splitlines())


def served(played, name, fields=(READS, SECTORS_READ)):
    """What /proc/diskstats counted for a disk, or for the hidden paths that stand for it."""
    paths = re.sub(r"n1$", r"c\\d+n1", name)
    totals = []
    for when in ("before", "after"):
        rows = [line.split() for line in (played / when).read_text().splitlines()]
        own = [row for row in rows if re.fullmatch(paths, row[2])]
        own = own or [row for row in rows if row[2] == name]
        totals.append([sum(int(row[field]) for row in own) for field in fields])
    return tuple(after - before for before, after in zip(*totals, strict=True))


@pytest.mark.parametrize("way", WAYS)
def test_each_disk_is_one_disk_with_the_kernels_counts(played, way):
    with open_input(played / f"{way}.spool") as capture:
        manifest, io = capture.manifest, analyse_io(Assessment(capture))
        counters = pl.concat(summary_counters(capture))
    assert f"{manifest.backend.split()[0]}-{manifest.mode}" == way
    assert manifest.skipped == {}
    names = [disk.name for disk in manifest.disks]

    def sectors(op, disk):
        return counters.filter(name=SECTORS[op], disk=names.index(disk.name))["value"].sum()

    found = {d.name: (d.reads, sectors("read", d), sectors("write", d)) for d in io.devices}
    fields = (READS, SECTORS_READ, SECTORS_WRITTEN)
    kernel = {name: served(played, name, fields) for name in disks(played).values()}
    if manifest.lost_events:  # A preemptible kernel skips some, and each of them must be reported.
        missing = sum(reads + 101 for reads, *_ in kernel.values()) - io.requests
        assert (way.startswith("bpftrace"), manifest.complete) == (True, False)
        assert 0 <= missing <= manifest.lost_events < 0.05 * io.requests
    else:
        assert (found, manifest.complete) == (kernel, True)
        assert [disk.writes for disk in io.devices] == [101] * len(found)
    assert (io.processes[0].name, io.processes[0].requests >= 0.99 * io.reads) == ("fio", True)


@pytest.mark.parametrize("backend", ["bcc", "bpftrace"])
def test_flushes_equal_the_kernels_count(played, backend):
    with open_input(played / f"{backend}-full.spool") as capture:
        flushes = capture.table("io").filter(op="flush")
    for index, disk in enumerate(capture.manifest.disks):
        assert (flushes.filter(disk=index).height,) == served(played, disk.name, [FLUSHES]) > (0,)
    assert backend != "bcc" or set(flushes["comm"]) == {b"fio"}


def test_some_requests_were_handed_back_before_their_issue_and_some_after(played):
    trace = (played / "trace").read_text()
    reads = sum(served(played, name)[0] for name in disks(played).values())
    # A request to dm is issued once more, to one of its paths.
    repeats = trace.count("block_rq_issue") - reads - served(played, "dm-0")[0]
    assert 0 < repeats < trace.count("block_rq_requeue")


def test_the_back_ends_have_the_same_requests_with_their_latency_and_cgroup(played):
    tables = []
    # The kernel skips a completion that interrupts either bpftrace, which is often under emulation.
    for backend, share in (("bcc", 0.999), ("bpftrace", 0.75)):
        with open_input(played / f"{backend}-full.spool") as capture:
            reads = capture.table("io").filter(op="read")
        assert (reads["latency"] > 0).sum() >= share * reads.height
        assert reads.filter(comm=b"fio", cgroup=b"/load").height >= 0.99 * reads.height
        tables.append(reads.sort("disk", "sector", "time"))
    if capture.manifest.lost_events:  # Only places that both saw as often can be paired.
        counts = [table.group_by("disk", "sector").len() for table in tables]
        paired = counts[0].join(counts[1], on=["disk", "sector", "len"])
        tables = [
            each.join(paired, ["disk", "sector"], "semi", maintain_order="left") for each in tables
        ]
    bcc, bpftrace = tables
    assert bcc["disk", "sector", "sectors", "flags"].equals(
        bpftrace["disk", "sector", "sectors", "flags"]
    )
    # The tracers' probes run one after another, so their clocks are read a probe's time apart.
    apart = (bpftrace["time"] - bcc["time"]).abs().median()
    assert abs((bpftrace["latency"] - bcc["latency"]).median()) < 2 * apart
    assert pl.select(pl.corr(bcc["latency"], bpftrace["latency"], method="spearman")).item() > 0.95


def test_writeback_is_charged_to_the_cgroup_that_dirtied_the_pages(played):
    with open_input(played / "writeback.spool") as capture:
        writes = capture.table("io").filter(op="write", cgroup=b"/load")
    by_workers = writes.filter(pl.col("comm").bin.starts_with(b"kworker"))
    assert by_workers["sectors"].sum() * 512 == 3 << 20


def test_the_maps_of_all_four_tracers_stay_small_on_128_cpus(played):
    assert 1 << 20 < sum(map(int, (played / "map-bytes").read_text().split())) < 256 << 20
