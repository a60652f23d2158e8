# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A program that was written against a release keeps working. Never edit a release's folder."""

import json
import lzma
import re
from collections import Counter

import pytest

import seekscope
from tests.release import surface
from tests.support.needs import FIXTURES

RELEASES = sorted(FIXTURES.glob("release-*"))
# Values that a later commit corrected, by a pattern for their path, with the reason.
CORRECTED = {
    r":(findings\[\d+\]\.)?fixes\[\d+\]\.(summary|command)$": "harmful commands were replaced",
    r"^report-names:dead_time.unexplained": "it is unknown where requests were not recorded",
    r"dead_time.(disk|unexplained)_seconds$": "waits for commits are the disk's too",
    r"^report-scattered:findings\[0\]\.fixes\[[12]\]|^fix:fixes\[[12]\]": "mount points stay",
    r"model\.name$": "the release's hdd is now called hdd-uncached",
    r"^report-several:reports\[1\]\.blame\..*name$": "the root is no longer called <inode 2>",
    r"verdict$": "measured times lead, and the main cause has a share",
    r"^report-scattered:findings\[0\]\.(cost_seconds|severity)": "a cost is now a saving",
}
# The walk now reads the blocks of an ext4 directory in hash order. These trees have one directory
# of several blocks, lost+found, which adds two seeks.
HASH_ORDER = r"^(report-(scattered|together):layout|fix:fixes\[\d\]\.predicted|compare-captures:)"
# Six pairs gave passes that were not earned. Now `review` adds pairs until it has decided.
NEW_DEFAULTS = {"review --runs": None}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    frozen = json.loads((request.param / "surface.json").read_text())
    results = json.loads(lzma.decompress((request.param / "results.json.xz").read_bytes()))
    return frozen | {"results": results}


def assert_only_grew(old, new):
    gone = {name: sorted(set(items) - set(new.get(name, ()))) for name, items in old.items()}
    assert {name: items for name, items in gone.items() if items} == {}


def test_commands_keep_their_flags(release):
    now = surface.commands()
    assert_only_grew(release["commands"], now)
    for command, parameters in release["commands"].items():
        for spelling, new in now[command].items():
            old = parameters.get(spelling, new | {"required": False})
            where = f"{command} {spelling}"
            default = NEW_DEFAULTS.get(where, old["default"])
            assert (new["flag"], new["default"]) == (old["flag"], default), where
            assert new["repeats"] >= old["repeats"], where
            assert new["required"] <= old["required"], where
            assert set(new["choices"]) >= set(old["choices"]), where


def test_python_objects_keep_their_attributes(release):
    assert_only_grew(release["python"], surface.python_names())


def test_the_python_api_takes_its_documented_arguments(tmp_path):
    (tmp_path / "trace.csv").write_text("1,R,0,4096\n2,W,8192,512\n")
    columns = "time:us,op,offset:bytes,size:bytes"
    with seekscope.open_input(path=tmp_path / "trace.csv", columns=columns) as capture:
        assert isinstance(capture, seekscope.Capture)
        assert capture.table("io", columns=["sector", "sectors"]).rows() == [(0, 8), (16, 1)]
        assert [part.columns for part in capture.parts("io", columns=["op"])] == [["op"]]
    with pytest.raises(seekscope.SeekscopeError, match="cannot read"):
        seekscope.open_input(str(tmp_path / "absent"))


@pytest.mark.parametrize("name", surface.SAVED_INPUTS)
def test_saved_inputs_give_the_keys_and_values_that_they_gave(release, name):
    """The default disk model was corrected. The release's is still there, and prices as it did."""
    old, arguments = release["results"][name], surface.SAVED_INPUTS[name]
    missing = surface.keys(old) - surface.keys(surface.printed_json(*arguments))
    assert {key for key in missing if "[]" not in key} == set()  # A list may now be empty.
    new = surface.printed_json(*arguments, "--disk", "hdd-uncached")
    assert surface.keys(old) - surface.keys(new) == set()
    values = dict(surface.leaves(new))
    for path, value in surface.leaves(old):
        if any(re.search(pattern, f"{name}:{path}") for pattern in CORRECTED):
            continue
        if re.search(HASH_ORDER, f"{name}:{path}") and type(value) in (int, float):
            assert values.get(path) == pytest.approx(value, rel=1e-3, abs=0.005), path
        else:
            assert values.get(path) == pytest.approx(value), path


@pytest.mark.live
def test_live_commands_keep_their_keys(release, tmp_path):
    assert_only_grew(release["live_keys"], surface.live_keys(tmp_path))


@pytest.mark.live
def test_metrics_keep_their_names_types_and_labels(release):
    now = surface.live_metrics()
    assert {name: now.get(name) for name in release["metrics"]} == release["metrics"]


USER_POLICY = '''
import dataclasses
from seekscope.policies.builtin.ffs_dirpref import FfsDirpref
from seekscope.policies.policy import Inode, first_from
from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume

class Pinned(FfsDirpref):
    """Puts everything in one group."""

    home = 1
    tunables = {"home": (1, 2)}

    @classmethod
    def adapt(cls, shape: Shape):
        return dataclasses.replace(shape.without_fragments(), fill=0.0)

    def place_directory(self, parent: Inode):
        return first_from(self.volume.free_inodes_array > 0, self.home)

    def place_file(self, parent):
        return self.home

    def place_blocks(self, file, count):
        volume: Volume = self.volume
        return volume.find(file.goal or volume.start(self.home), count), count

    def close(self, file):
        assert self.volume.group_of(self.volume.start(file.group)) == file.group
'''


def test_a_users_policy_decides_the_layout(cli, tmp_path):
    (tmp_path / "pinned.py").write_text(USER_POLICY)
    policy, saved = f"{tmp_path}/pinned.py:home=3", tmp_path / "pinned.seek"
    outcome = cli("whatif", surface.STORED / "bcc-xfs.seek", "--policy", policy, "-o", saved)
    assert outcome.status == 0, outcome.err
    with seekscope.open_input(saved) as capture:
        assert Counter(capture.table("files")["group"][1:]) == {3: 9}
