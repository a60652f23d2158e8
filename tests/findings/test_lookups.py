# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The findings about names and NFS, on real recordings with each fault and on healthy twins."""

import lzma
import shlex

import pytest

from tests.support.needs import FIXTURES


@pytest.fixture
def report(cli, tmp_path):
    def run(name, *options):
        spool = tmp_path / f"{name}.spool"
        spool.write_bytes(lzma.decompress((FIXTURES / f"lookups/{name}.spool.xz").read_bytes()))
        return cli("report", spool, *options)

    return run


def findings(outcome):
    return {finding["id"]: finding for finding in outcome.json["findings"]}


@pytest.mark.parametrize("twin", ["good-habits", "nfs-default", "freebsd-default"])
def test_the_healthy_twins_have_no_finding(report, twin):
    outcome = report(twin, "--json")
    assert outcome.json["names"]["misses"] > 30
    assert findings(outcome) == {}


def test_dotdot_misses(report):
    [finding] = findings(report("freebsd-rdirplus", "--json")).values()
    assert finding["id"] == "dotdot-misses"
    assert "52 times" in finding["evidence"]


def test_a_starved_cache_thrashes(report):
    finding = findings(report("bad-habits", "--json"))["name-cache-thrash"]
    assert finding["paths"][0] == "/m/many"
    assert finding["fixes"][0]["command"] == "sysctl vm.vfs_cache_pressure=50"


def test_fifty_include_directories_with_the_header_in_the_last(report):
    outcome = report("bad-habits", "--json")
    names = outcome.json["names"]
    assert (names["absent_misses"], names["negative_hits"]) == (49 * 11, 49 * 11 * 6)
    assert {parent["negative_hits"] for parent in names["negative_parents"]} == {11 * 6}
    assert "in 49 directories" in findings(outcome)["negative-lookups"]["evidence"]


@pytest.mark.parametrize(
    ("scene", "call", "option"),
    [("nfs-nolookups", "LOOKUP", "lookupcache=none"), ("nfs-actimeo", "GETATTR", "acdirmin=0")],
)
def test_nfs_chatter_names_the_calls_and_the_option(report, scene, call, option):
    outcome = report(scene, "--json")
    finding = findings(outcome)["nfs-chatter"]
    assert outcome.json["nfs"]["operations"][0]["name"] == call
    assert call in finding["evidence"]
    assert option in finding["evidence"]
    command = shlex.split(finding["fixes"][0]["command"])
    assert command[:7] == ["umount", "/n", "&&", "mount", "-t", "nfs", "-o"]
    assert option not in command[7].split(",")
    assert outcome.json["nfs"]["calls"] > 4 * report("nfs-default", "--json").json["nfs"]["calls"]


def test_the_terminal_shows_names_calls_and_dead_time(report):
    shown = report("nfs-actimeo", "--latency", "160us").out
    for phrase in ("Name cache", "/n/include", "GETATTR", "Dead time", "At 160 us"):
        assert phrase in shown
