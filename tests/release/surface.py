# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What seekscope offers to programs: its commands and flags, its JSON and its metrics.

At a release, `python -m tests.release.surface tests/fixtures/release-VERSION` writes them down,
as root. test_surface.py holds every later commit to each such folder.
"""

import contextlib
import importlib
import inspect
import io
import json
import lzma
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import typer.main
from prometheus_client.parser import text_string_to_metric_families

import seekscope
from seekscope.cli.main import build_app, main
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from seekscope.policies.policy import Inode, Policy
from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume
from tests.support.needs import FIXTURES, REPOSITORY

CAPTURES = REPOSITORY / "contrib/captures"
STORED = FIXTURES / "format-1"
SEEKSCOPE = [sys.executable, "-m", "seekscope"]
TABLES = [
    "io", "allocs", "names", "rpcs", "counters", "losses", "marks",
    "files", "extents", "free", "regions",
]  # fmt: skip

# Command lines whose result depends on nothing but the repository's files.
SAVED_INPUTS = {
    "report-scattered": ["report", CAPTURES / "scattered.seek"],
    "report-together": ["report", CAPTURES / "together.seek"],
    "report-several": ["report", STORED / "bcc-xfs.seek", STORED / "bpftrace-ext4.spool"],
    "report-names": ["report", FIXTURES / "lookups/bad-habits.spool.xz"],
    "report-nfs": ["report", FIXTURES / "lookups/nfs-actimeo.spool.xz", "--latency", "1ms"],
    "fix": ["fix", CAPTURES / "scattered.seek"],
    "whatif": ["whatif", STORED / "bcc-xfs.seek", "--policy", "ffs-dirpref", "--sweep"],
    "compare-one": ["compare", STORED / "bench.json"],
    "compare-two": ["compare", STORED / "bench.json", STORED / "bench.json"],
    "compare-captures": ["compare", CAPTURES / "together.seek", CAPTURES / "scattered.seek"],
}
# Keys whose own keys are data, such as the names of probes or of NFS calls.
_MAPPINGS = {"not_recorded", "not_checked", "skipped", "build_ids", "not_replayed", "rpcs"}


def commands():
    """Each command's parameters, by every spelling."""
    return {
        name: {
            spelling: _describe(parameter, typer.Context(command))
            for position, parameter in enumerate(command.params)
            for spelling in _spellings(parameter, position)
        }
        for name, command in typer.main.get_command(build_app()).commands.items()
    }


def _spellings(parameter, position):
    if parameter.param_type_name == "argument":
        return [f"argument {position + 1}"]
    return parameter.opts + parameter.secondary_opts


def _describe(parameter, context):
    usage, _ = parameter.get_help_record(context) or ("", "")
    choices = re.search(r"[\[<]([a-z-]+(?:\|[a-z-]+)+)[\]>]", usage)
    return {
        "flag": bool(getattr(parameter, "is_flag", False)),
        "repeats": parameter.multiple or parameter.nargs == -1,
        "required": parameter.required,
        "default": json.loads(json.dumps(parameter.default, default=str)),
        "choices": choices[1].split("|") if choices else [],
    }


def python_names():
    """The public attributes of what users' programs and policies are given, or import."""
    with seekscope.open_input(CAPTURES / "together.seek") as capture:
        manifest = capture.manifest
        objects = {
            "capture": capture,
            "manifest": manifest,
            "manifest.host": manifest.host,
            "manifest.disks[0]": manifest.disks[0],
            "manifest.filesystem": manifest.filesystem,
            "manifest.filesystem.geometry": manifest.filesystem.geometry,
            "manifest.filesystem.segments[0]": manifest.filesystem.segments[0],
            "error": seekscope.SeekscopeError("problem", "remedy"),
            "inode": Inode(1, 0, 0, is_dir=False),
            "shape": Shape(),
            "volume": Volume(Shape()),
        }
        columns = {f"table {name}": capture.table(name).columns for name in TABLES}
    for module in (REPOSITORY / "analyzers/seekscope/policies").rglob("[a-z]*.py"):
        path = ".".join(module.relative_to(REPOSITORY / "analyzers").with_suffix("").parts)
        for name, value in vars(importlib.import_module(path)).items():
            if inspect.isclass(value) and issubclass(value, Policy) and value.__module__ == path:
                objects[f"{path}.{name}"] = value(Volume(Shape()))
    return columns | {
        name: [attribute for attribute in dir(value) if not attribute.startswith("_")]
        for name, value in objects.items()
    }


def printed_json(*arguments):
    """The first JSON document that a command line prints."""
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as out:
        main([*map(str, arguments), "--json"])
    text = out.buffer.getvalue().decode()
    return json.JSONDecoder().raw_decode(text.replace(f"{REPOSITORY}/", ""))[0]


def leaves(node, path=""):
    """Yield the path and the value of everything in a JSON document that is no container."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, f"{path}.{key}".lstrip("."))
    elif isinstance(node, list):
        for index, value in enumerate(node):
            yield from leaves(value, f"{path}[{index}]")
    else:
        yield path, node


def keys(node, path=""):
    """The paths of a JSON document's keys, with [] for any item of a list."""
    if isinstance(node, list):
        return {key for item in node for key in keys(item, f"{path}[]")}
    if not isinstance(node, dict) or path.rpartition(".")[2] in _MAPPINGS:
        return set()
    paths = {f"{path}.{key}".lstrip("."): value for key, value in node.items()}
    return {*paths, *(key for below, value in paths.items() for key in keys(value, below))}


def live_keys(directory):
    """The JSON keys of the commands that need a mounted file system or a tracer."""
    side = directory / "side.toml"
    side.write_text('fs = "ext4"\n')
    sides = ["--base", side, "--candidate", side, "--workload", "srctree"]
    journal = ["--journal", directory / "journal"]
    with scratch_filesystem(size=1 << 30) as scratch:
        top = write_tree(ports_tree(0.01), scratch.path, scatter=True)
        scratch.remount()
        lines = {
            "score": ["score", top],
            "doctor": ["doctor", top],
            "top": ["top", top, "-d", "1s", "--probes", "io,alloc"],
            "fix --try": ["fix", top, "--try", "--only", "disk-order"],
            "fix --apply": ["fix", top, "--apply", "--yes", "--only", "noatime", *journal],
            "fix --undo": ["fix", top, "--undo", *journal],
            "review": ["review", *sides, "--runs", "3", "--scale", "0.01"],
        }
        return {name: sorted(keys(printed_json(*line))) for name, line in lines.items()}


def live_metrics():
    """The name of each series that `serve` offers on ext4, with its type and its labels."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        scratch_filesystem(size=64 << 20) as scratch,
        subprocess.Popen(
            [*SEEKSCOPE, "serve", scratch.path, "--listen", "0"], stderr=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            url = next(match[0] for line in server.stderr if (match := re.search("http.*", line)))
            page = ""
            while "seekscope_process_requests_total{" not in page:
                subprocess.run("date >file; sync -f .; sleep 1", shell=True, cwd=scratch.path)
                with opener.open(url) as reply:
                    page = reply.read().decode()
        finally:
            server.terminate()
    return {
        sample.name: [family.type, *sorted(sample.labels)]
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


def freeze(folder):
    folder.mkdir()
    with tempfile.TemporaryDirectory() as directory:
        surface = {
            "commands": commands(),
            "python": python_names(),
            "live_keys": live_keys(Path(directory)),
            "metrics": live_metrics(),
        }
    (folder / "surface.json").write_text(json.dumps(surface, indent=1) + "\n")
    results = {name: printed_json(*line) for name, line in SAVED_INPUTS.items()}
    (folder / "results.json.xz").write_bytes(lzma.compress(json.dumps(results).encode()))


if __name__ == "__main__":
    freeze(Path(sys.argv[1]))
