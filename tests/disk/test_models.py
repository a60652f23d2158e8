# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
import numpy as np
import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.capture.addresses import AddressMap
from seekscope.capture.manifest import Disk, Manifest
from seekscope.disk.choice import select_model
from seekscope.disk.simulator import Simulator
from tests.support.needs import shared

TOML = "rpm = 15000\ntrack_seek_ms = 0.2\nfull_seek_ms = 7\ntransfer_mb_s = 250\n"


def manifest(*media, size=1 << 40):
    disks = [Disk(name="disk", size=size, medium=medium) for medium in media]
    return Manifest(source="import", disks=disks)


def test_st32171w_predicts_the_half_of_its_trace_that_set_no_parameter():
    rows = np.loadtxt(shared("samples/disk/barracuda-ST32171W.trace"), str)[5000:]
    starts, lengths = (rows[:, column].astype(np.int64) * 512 for column in (2, 3))
    model = select_model(manifest("rotating", size=4_110_000 * 512), "st32171w")
    prices = Simulator(model).price_extents(AddressMap([]), starts, lengths)
    reads = rows[:, 0] == "R"
    measured = rows[reads, 4].astype(float).sum() / 1e6
    modelled = prices["seconds"].to_numpy()[reads].sum()
    assert modelled == pytest.approx(measured, rel=0.045)


@pytest.mark.parametrize(
    ("distance", "milliseconds"),
    [(-1, 0.6 + 25 / 6), (1 << 38, 7.55 + 25 / 6), (1 << 41, 14.5 + 25 / 6)],
)
def test_a_seek_costs_what_the_manuals_formula_gives_by_hand(distance, milliseconds):
    (seconds,) = select_model(manifest("rotating")).seek_cost(np.array([distance]))
    assert seconds * 1000 == pytest.approx(milliseconds, abs=1e-3)


def test_a_short_gap_is_read_through_only_forwards():
    none, ahead, behind = select_model(manifest("virtual")).seek_cost(np.array([0, 28672, -28672]))
    assert none == 0
    assert ahead == pytest.approx(28672 / 205e6)
    assert behind > 30 / 7200


@pytest.mark.parametrize(
    ("media", "name"),
    [(["flash"], "ssd"), (["virtual"], "hdd"), (["flash", "rotating"], "hdd"), ([], "hdd")],
)
def test_the_default_follows_the_device(media, name):
    assert select_model(manifest(*media)).name == name


def test_span_shortens_the_strokes():
    small, across = manifest("virtual", size=1 << 30), np.array([1 << 30])
    filled, placed = (select_model(small, "hdd-uncached", span) for span in (None, "1T"))
    assert placed.seek_cost(across) < filled.seek_cost(across) / 3
    assert (filled.stretched, placed.stretched, select_model(small).stretched) == (
        True,
        False,
        False,
    )
    with pytest.raises(SeekscopeError, match="smaller than the disk"):
        select_model(small, span="1M")


def test_a_users_model(tmp_path):
    (tmp_path / "sas.toml").write_text(TOML)
    model = select_model(manifest("flash"), str(tmp_path / "sas.toml"))
    assert model.name == "sas"
    assert model.seek_cost(np.array([1 << 40])) == pytest.approx(0.007 + 0.002)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (TOML.replace("250", "0"), "transfer_mb_s"),
        (TOML.replace("15000", "nan"), "rpm"),
        (TOML.replace("= 7", "= 0.1"), "less than track_seek_ms"),
        (TOML + "rmp = 1\n", "rmp"),
        ("", "missing"),
    ],
)
def test_bad_models_are_refused(tmp_path, text, problem):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(SeekscopeError, match=problem):
        select_model(manifest(), str(tmp_path / "bad.toml"))
