# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The metrics of `serve`, and the files of contrib/ that use them."""

import json
import re
import subprocess
import time

import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from seekscope.capture.schema import frame
from seekscope.disk.choice import select_model
from seekscope.monitor.metric_counters import MAX_LABEL_VALUES, OTHER
from seekscope.monitor.metrics import Metrics
from tests.support.live_tables import DOCKER, commits, live_manifest, reads, untar
from tests.support.needs import REPOSITORY, need_tools

CONTRIB = REPOSITORY / "contrib"
MANIFEST = live_manifest()


def metrics_of(*batches, manifest=MANIFEST):
    metrics = Metrics(manifest, select_model(manifest))
    for tables in batches:
        metrics.add(manifest, tables)
    return metrics


def page(metrics):
    registry = CollectorRegistry()
    registry.register(metrics)
    return generate_latest(registry).decode()


def series(metrics, name):
    """The values of one metric, by its labels other than the mount point."""
    return {
        " ".join(value for key, value in sample.labels.items() if key != "mountpoint"): sample.value
        for family in text_string_to_metric_families(page(metrics))
        for sample in family.samples
        if sample.name == f"seekscope_{name}"
    }


def test_counters_add_up_over_intervals():
    metrics = metrics_of(reads([0, 8, 16, 1024]), untar(), reads([0, 1 << 21]))
    metrics.add(live_manifest(lost_events=11), {})
    assert series(metrics, "disk_requests_total") == {"sda read": 6, "sda write": 0}
    assert series(metrics, "disk_bytes_total")["sda read"] == 6 * 4096
    assert series(metrics, "disk_seeks_total")["sda read"] == 2
    assert series(metrics, "disk_read_blocks_total") == {"sda": 6}
    assert 0.007 < series(metrics, "disk_modelled_seconds_total")["sda"] < 0.012
    assert series(metrics, "process_requests_total") == {"tar": 6}
    assert series(metrics, "allocated_inodes_total") == {"": 3}
    assert series(metrics, "allocated_directories_total") == {"": 1}
    assert series(metrics, "allocated_bytes_total") == {"": 8192}
    assert series(metrics, "lost_events_total") == {"": 11}


def test_histogram_buckets_are_exact_at_their_edges():
    metrics = metrics_of(reads([0, 8, 8 + 8 + 7, 31 + 8, 0]))  # 0, 7, 8 and -47 sectors.
    buckets = series(metrics, "disk_seek_distance_bytes_bucket")
    edges = ("0.0", "4095.0", "16383.0", "65535.0", "+Inf")
    assert [buckets[f"sda {edge}"] for edge in edges] == [1, 2, 3, 4, 4]
    assert series(metrics, "disk_seek_distance_bytes_sum") == {"sda": 62 * 512}


def test_latencies_and_their_owners_add_up():
    metrics = metrics_of(commits(), commits(waiting=2.5))
    buckets = series(metrics, "disk_latency_seconds_bucket")
    assert [buckets[f"sda {edge} write"] for edge in ("0.004194303", "0.008388607")] == [0, 106]
    assert series(metrics, "disk_latency_seconds_sum")["sda write"] == pytest.approx(0.53)
    assert series(metrics, "disk_busy_seconds_total") == {"sda": pytest.approx(0.53)}
    assert series(metrics, "disk_flushes_total") == {"sda": 14}
    assert series(metrics, "cgroup_bytes_total") == {f"container {DOCKER[:12]}": 106 * 4096}
    assert series(metrics, "writer_bytes_total") == {"postgres": 106 * 4096}
    assert series(metrics, "disk_waiting_seconds") == {"sda": 2.5}
    metrics.add(MANIFEST, commits())
    assert series(metrics, "disk_waiting_seconds") == {"sda": 0}


def test_what_is_not_recorded_has_no_series():
    manifest = live_manifest(
        probes=["io", "names"],
        not_recorded=MANIFEST.not_recorded | {"alloc": "no", "io.busy_seconds": "no"},
    )
    metrics = metrics_of(manifest=manifest)
    assert series(metrics, "name_lookups_total") == {"miss": 0}
    assert series(metrics, "allocated_inodes_total") == {}
    assert series(metrics, "disk_busy_seconds_total") == {}
    assert series(metrics, "probe_up") == {"io": 1, "names": 1, "alloc": 0}


def processes(names):
    columns = {"name": ["io.process_requests"] * len(names), "value": [1] * len(names)}
    return {"counters": frame("counters", columns | {"label": names})}


def test_process_labels_are_bounded_and_idle_ones_give_way(monkeypatch):
    metrics = metrics_of(processes([b"job%d" % number for number in range(1000)]))
    found = series(metrics, "process_requests_total")
    assert (len(found), found[OTHER]) == (MAX_LABEL_VALUES + 1, 1000 - MAX_LABEL_VALUES)

    later = time.monotonic() + 3600
    monkeypatch.setattr(time, "monotonic", lambda: later)
    metrics.add(MANIFEST, processes([b"kworker/u4:1", b"kworker/0:1H"]))
    found = series(metrics, "process_requests_total")
    assert (len(found), found["kworker"]) == (MAX_LABEL_VALUES + 1, 2)


@pytest.fixture(scope="module")
def everything():
    manifest = live_manifest(probes=["io", "alloc", "names", "nfs"])
    calls = {"rpcs": frame("rpcs", {"op": ["LOOKUP"]})}
    batches = reads([0, 80], b'"\xff\n\\}'), untar(), calls, commits()
    return page(metrics_of(*batches, manifest=manifest))


def promtool(*arguments, text=None):
    need_tools("promtool")
    done = subprocess.run(["promtool", *arguments], input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_promtool_accepts_the_page_whatever_a_process_is_called(everything):
    assert r'process="\"\\xff\\x0a\\\\}"' in everything
    promtool("check", "metrics", text=everything)


def test_promtool_accepts_the_rules_and_their_tests():
    promtool("check", "config", CONTRIB / "prometheus/prometheus.yml")
    promtool("test", "rules", CONTRIB / "prometheus/alerts.test.yml")


def test_the_dashboards_queries_are_valid(tmp_path):
    dashboard = json.loads((CONTRIB / "grafana/seekscope.json").read_text())
    rules = [
        {"record": f"panel{panel['id']}:{query['refId']}", "expr": query["expr"]}
        for panel in dashboard["panels"]
        for query in panel["targets"]
    ]
    text = json.dumps({"groups": [{"name": "dashboard", "rules": rules}]})
    (tmp_path / "rules.yml").write_text(text.replace("$__rate_interval", "1m"))
    promtool("check", "rules", tmp_path / "rules.yml")


@pytest.mark.parametrize("file", ["prometheus/alerts.yml", "grafana/seekscope.json"])
def test_contrib_names_only_metrics_that_exist(everything, file):
    named = set(re.findall(r"seekscope_\w+", (CONTRIB / file).read_text()))
    assert named
    assert named <= set(re.findall(r"^\w+", everything, re.MULTILINE))
