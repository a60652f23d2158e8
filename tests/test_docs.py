# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The manual's commands, links and man page, checked against the product."""

import contextlib
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from seekscope.cli.main import build_app
from seekscope.lab.scratch import scratch_filesystem
from seekscope.lab.trees import ports_tree, write_tree
from tests.sources.traces.test_blktrace import record
from tests.sources.traces.test_text import SAMPLES
from tests.support.needs import FIXTURES, REPOSITORY

PAGES = sorted(
    [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("contrib/**/*.md")]
)
CAPTURES = REPOSITORY / "contrib/captures"
# The others trace, boot or change something. They are only parsed here, and have live tests.
ANALYSES = {"report", "heatmap", "export", "score", "order", "whatif"}
DISK_FILE = re.search(r"```toml\n(.*?)```", (REPOSITORY / "docs/disk-models.md").read_text(), re.S)[
    1
]
TRACES = {
    "sda.blktrace.0": record(1, 0) + record(2, 800),
    "biosnoop.txt": SAMPLES["biosnoop"].encode(),
    "requests.csv": b"1,x,R,0,4096\n2,x,W,8192,512\n",
    "headed.csv": b"ts,rw,lba,len\n1,0,8,4\n2,1,800,4\n",
}


def commands(page):
    text = page.read_text().replace("\\\n", " ").replace(" && seekscope", "\nseekscope")
    for line in re.findall(r"(?m)^ *(?:sudo )?seekscope ([a-z]+ .*)", text):
        words = shlex.split(re.split(r" [|>]", line)[0], comments=True)
        if words[0] in typer.main.get_command(build_app()).commands:
            yield words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_flags_that_the_page_gives_them(page):
    known = typer.main.get_command(build_app()).commands
    for name, *arguments in commands(page):
        with contextlib.suppress(typer.Exit):  # --list answers at once.
            assert known[name].make_context(name, arguments).params, (name, arguments)


@pytest.fixture(scope="module")
def tree():
    with scratch_filesystem("ext4") as scratch:
        top = write_tree(ports_tree(0.02), scratch.path)
        scratch.remount()
        yield top


def stand_in(word, before, tree):
    """Put a real file or tree where the page names one of the reader's."""
    if before in ("-o", "--html"):
        return Path(word).name  # Stay in the test's own directory.
    if before in ("--path", "--policy"):
        return word
    if word.startswith("contrib/"):
        return REPOSITORY / word
    if word.endswith(".seek"):
        shutil.copy(CAPTURES / "scattered.seek", word)
    if word.endswith(".toml"):
        Path(word).write_text(DISK_FILE)
    if word.endswith(".spool"):
        shutil.copy(FIXTURES / "format-1/bpftrace-ext4.spool", word)
    return tree if word == "tree" or word.startswith("/") else word


@pytest.mark.live
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_analyses_run_as_the_page_gives_them(cli, tmp_path, monkeypatch, tree, page):
    for index, words in enumerate(commands(page)):
        # These name something that only the reader's own capture or machine has.
        personal = {"--host", "--process", "--path", "--cgroup", "--device"} & {*words} or any(
            ".py" in word for word in words
        )
        if (
            words[0] not in ANALYSES
            or personal
            or any(word.endswith(".img") or "/dev/" in word for word in words)
        ):
            continue
        (directory := tmp_path / str(index)).mkdir()
        monkeypatch.chdir(directory)
        for name, data in TRACES.items():
            (directory / name).write_bytes(data)
        outcome = cli(
            *(
                stand_in(word, before, tree)
                for before, word in zip(["", *words], words, strict=False)
            )
        )
        assert outcome.status == 0, (words, outcome.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_output_on_a_page_is_current(page):
    regenerated = runpy.run_path(REPOSITORY / "scripts/examples.py")["regenerated"]
    assert regenerated(page.read_text()) == page.read_text(), "run scripts/examples.py"


def test_the_python_examples_print_what_the_page_shows(capsys, monkeypatch):
    monkeypatch.chdir(CAPTURES)
    page = (REPOSITORY / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", page, re.S)
    assert len(examples) == page.count("```python")
    for code, shown in examples:
        exec(code, {})
        assert capsys.readouterr().out == shown


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert [
        page.name for page in REPOSITORY.glob("docs/*.md") if f"docs/{page.name}" not in readme
    ] == []


def test_the_man_page_is_current():
    made = subprocess.check_output([sys.executable, REPOSITORY / "scripts/manpage.py"], text=True)
    assert made == (REPOSITORY / "docs/seekscope.1").read_text(), (
        "run scripts/manpage.py >docs/seekscope.1"
    )
