# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`compare`, against published results, ministat and SciPy."""

import json
import random
import re
import subprocess

import msgspec
import pytest
from scipy import stats

from tests.support.benches import bench
from tests.support.needs import need_tools, shared

# David Malone's runs of 2005: two levels of directories, and one flat directory.
REAL_MKDIR = ([469.16, 486.88, 513.14, 527.83], [1157.18, 1172.75, 1176.14, 1182.42])
REAL_WRITE = ([4286.79, 4298.43, 4305.92, 4317.17], [4288.35, 4313.88, 4330.78, 4339.77])
USER_MKDIR = ([1.81, 1.83, 1.85, 1.87], [1.32, 1.48, 1.48, 1.60])

# Bruce Evans's kernel builds over NFS, of 2006.
BUILDS = """\
old release                    77.51 real   60.62 user   4.36 sys
just before the change         82.42 real   62.50 user   4.71 sys
just after                     89.53 real   62.18 user   5.44 sys
after, symlink instead of ..   86.08 real   62.43 user   5.13 sys
later release                  91.14 real   62.04 user   5.71 sys
"""


@pytest.fixture
def files(tmp_path):
    def write(*contents):
        paths = [tmp_path / f"set{index}" for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content if isinstance(content, str) else "\n".join(map(repr, content)))
        return paths

    return write


@pytest.mark.parametrize(
    ("sets", "printed"),
    [
        (REAL_MKDIR, ["672.87 +/- 34.7068", "134.775%"]),
        (REAL_WRITE, ["No difference proven at 95.0% confidence"]),
        (USER_MKDIR, ["-0.37 +/- 0.144075", "-20.1087%"]),
    ],
)
def test_gives_malones_printed_results(cli, files, sets, printed):
    outcome = cli("compare", *files(*sets))
    assert outcome.status == 0
    for text in printed:
        assert text in outcome.out


def test_json_is_b_minus_a(cli, files):
    document = cli("compare", *files(*USER_MKDIR), "--json").json
    (metric,) = document["metrics"]
    assert document["schema"] == 1
    assert metric["significant"] is True
    figures = [metric[key] for key in ("difference", "margin", "percent")]
    assert figures == pytest.approx([-0.37, 0.144075, -20.1087], rel=1e-5)


def test_evanss_lines_give_their_dead_times(cli, files):
    (path,) = files(BUILDS)
    metrics = {metric["name"]: metric for metric in cli("compare", path, "--json").json["metrics"]}
    assert metrics["dead"]["a"]["values"] == [12.53, 15.21, 21.91, 18.52, 23.39]
    assert re.search(r"89.53 +62.18 +5.44 +21.91", cli("compare", path).out)


@pytest.mark.parametrize("seed", range(20))
def test_prints_what_ministat_prints(cli, files, seed):
    need_tools("ministat")
    draw = random.Random(seed)
    confidence = draw.choice(["80", "90", "95", "95", "98", "99"])
    sets = [
        [round(draw.gauss(mean, draw.choice([1, 4])), 3) for _ in range(draw.randint(3, 70))]
        for mean in (100, 100 + draw.choice([0, 1, 5]))
    ]
    paths = files(*sets)
    theirs = subprocess.check_output(["ministat", "-c", confidence, *paths], text=True)
    ours = cli("compare", "-c", confidence, *paths).out
    # Below the plot's top border. Debian's build cuts off stacks that are taller than B's.
    assert ours.endswith(theirs.split("\n", 3)[3])


def test_welch_and_mann_whitney_agree_with_scipy(cli, files):
    draw = random.Random(1)
    a, b = [draw.gauss(10, 1) for _ in range(9)], [draw.gauss(14, 4) for _ in range(14)]

    def metric(test):
        return cli("compare", *files(a, b), "--test", test, "--json").json["metrics"][0]

    expected = stats.ttest_ind(b, a, equal_var=False)
    welch = metric("welch")
    assert welch["p_value"] == pytest.approx(expected.pvalue)
    assert welch["difference"] + welch["margin"] == pytest.approx(expected.confidence_interval()[1])
    assert metric("mann-whitney")["p_value"] == pytest.approx(stats.mannwhitneyu(a, b).pvalue)


@pytest.mark.parametrize(
    ("a", "b", "test"),
    [
        ([1], [100], "student"),
        ([1, 2], [100, 101, 102], "welch"),
        ([1, 2, 3], [100, 101, 102], "mann-whitney"),
    ],
)
def test_too_few_runs_give_no_verdict(cli, files, a, b, test):
    arguments = ["compare", *files(a, b), "--test", test]
    assert cli(*arguments, "--json").json["metrics"][0]["significant"] is None
    assert "No verdict: too few runs" in cli(*arguments).out


@pytest.mark.parametrize("test", ["student", "welch", "mann-whitney"])
def test_figures_that_never_vary(cli, files, test):
    def metric(a, b):
        return cli("compare", *files([a] * 5, [b] * 5), "--test", test, "--json").json["metrics"][0]

    assert metric(0.1, 0.1)["significant"] is False
    assert metric(0, 3)["significant"] is True
    assert metric(0, 3)["percent"] is None


def hyperfine(*commands):
    results = [{"command": name, "times": times} for name, times in commands]
    return json.dumps({"results": results})


def test_one_hyperfine_file_holds_both_sets(cli, files):
    (path,) = files(hyperfine(("old\x1b[0m", REAL_MKDIR[0]), ("new", REAL_MKDIR[1])))
    out = cli("compare", path).out
    assert "672.87 +/- 34.7068" in out
    assert "\x1b" not in out


def test_two_hyperfine_files_pair_their_commands(cli, files):
    paths = files(*(hyperfine(("a", REAL_MKDIR[n]), ("b", REAL_WRITE[n])) for n in (0, 1)))
    metrics = cli("compare", *paths, "--json").json["metrics"]
    assert [(metric["name"], metric["significant"]) for metric in metrics] == [
        ("1.real", True),
        ("2.real", False),
    ]


def review(result):
    workloads = [{"base": result, "candidate": result}]
    return msgspec.json.encode({"verdict": "no-difference", "workloads": workloads}).decode()


def test_two_reviews_get_no_verdict_on_emulated_times_or_lost_events(cli, files):
    before, after = (bench(emulated=True, real=runs, seeks=[7] * 4) for runs in REAL_MKDIR)
    metrics = cli("compare", *files(review(before), review(after)), "--json").json["metrics"]
    assert [metric["significant"] for metric in metrics] == [None, False] * 2
    after.runs[0].lost_events, after.runs[0].model = 5, "ssd"
    document = cli("compare", *files(review(before), review(after)), "--json").json
    assert (document["complete"], document["lost_events"]) == (False, 10)
    assert {metric["significant"] for metric in document["metrics"]} == {None}
    assert "The two differ in disk model: hdd against ssd." in document["warnings"]


@pytest.mark.parametrize(
    ("runs", "reason"), [(3, "too few runs for this test"), (4, "the clock was emulated")]
)
def test_mann_whitney_says_why_it_has_no_verdict(cli, files, runs, reason):
    results = (bench(emulated=True, real=times[:runs]) for times in REAL_MKDIR)
    paths = files(*(msgspec.json.encode(result).decode() for result in results))
    assert f"No verdict: {reason}" in cli("compare", *paths, "--test", "mann-whitney").out


def test_a_real_hyperfine_export(cli):
    path = shared("samples/text/hyperfine-two.json")
    (metric,) = cli("compare", path, "--json").json["metrics"]
    assert (metric["a"]["n"], metric["b"]["n"]) == (27, 13)
    assert metric["difference"] == pytest.approx(0.2085140 - 0.1075345, abs=1e-6)


def test_a_column_is_picked_by_number_or_heading(cli, files):
    (path,) = files('run,"real time"\n1,5\n2,7\n')
    for column in ("2", "Real Time"):
        document = cli("compare", path, "-d", ",", "-C", column, "--json").json
        assert document["metrics"][0]["a"]["values"] == [5, 7]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("", "no numbers"),
        ("1\n2\nthree\n", "line 3"),
        ("nan\n1\n2\n", "line 1"),
        ("1e999\n", "line 1"),
        ("1,5\n2,5\n", "--delimiter"),
        ("real 1.0\nuser 0.5\nreal 2.0\n", "line 3"),
        ("1.0 real 0.5 user 0.1 sys\n2.0 real 0.5 us", "line 2"),
        ('{"results": [', "not JSON from bench or hyperfine"),
        ('{"workload": "ports", "schema": 2}', "bench result"),
        ('{"verdict": "inconclusive", "workloads": []}', "not a review with runs"),
        ("1\n\0\n", "not a text file"),
    ],
)
def test_bad_input_is_refused(cli, files, text, phrase):
    cli("compare", *files(text)).assert_refused(phrase)


def test_bad_options_are_refused(cli, files, tmp_path):
    paths = files(*REAL_MKDIR)
    cli("compare", *paths, "-c", "0.95").assert_refused("95")
    cli("compare", *paths, "--metric", "seeks").assert_refused("no metric seeks")
    cli("compare", *paths, "-C", "0").assert_refused("count from 1")
    cli("compare", paths[0], tmp_path / "absent").assert_refused("cannot read")


def test_each_further_set_is_compared_with_the_first(cli, tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path, text in zip(paths, ["1\n2\n3\n", "1\n2\n3\n", "11\n12\n13\n"], strict=True):
        path.write_text(text)
    comparisons = cli("compare", *paths, "--json").json["comparisons"]
    assert [each["metrics"][0]["difference"] for each in comparisons] == [0, 10]
    assert re.findall("No difference|Difference", cli("compare", *paths).out) == [
        "No difference",
        "Difference",
    ]
