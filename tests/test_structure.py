# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Rules of docs/architecture.md that no linter checks."""

import ast
import collections
import re

import pytest

from seekscope.filesystems.known import _BY_TYPE
from tests.support.needs import REPOSITORY

PACKAGE = REPOSITORY / "analyzers/seekscope"
MODULES = {
    str(path.relative_to(PACKAGE)): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")
}
# Those left out are also the names of a probe, a directory, a column and a guest's drivers.
TYPE_NAMES = {*_BY_TYPE, "ext"} - {"nfs", "proc", "cgroup", "overlay", "9p"}


def is_type(node):
    """Whether `node` reads a file system's type: manifest.filesystem.type, side.fs, and so on."""
    text = ast.unparse(node) if isinstance(node, ast.Attribute) else ""
    return bool(re.search(r"\.fs$|(filesystem|info|shape)\.type$|(filesystem|mount)\.name$", text))


def is_literal(node):
    return any(isinstance(part, ast.Constant) for part in ast.walk(node))


def type_tests(module):
    """Yield the lines that spell out a type's name, or compare a type with a literal."""
    in_texts = {
        part for node in ast.walk(module) if isinstance(node, ast.JoinedStr) for part in node.values
    }
    for node in ast.walk(module):
        spelt = isinstance(node, ast.Constant) and node.value in TYPE_NAMES and node not in in_texts
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        compared = any(map(is_type, sides)) and any(map(is_literal, sides))
        picked_apart = isinstance(node, ast.Attribute) and is_type(node.value)
        matched = isinstance(node, ast.Match) and is_type(node.subject)
        if spelt or compared or picked_apart or matched:
            yield node.lineno


@pytest.mark.parametrize(
    "code",
    [
        'kind in ("ext2", "ext3")',
        'manifest.filesystem.type == "bcachefs"',
        'side.fs.startswith("nfs")',
        'assessment.filesystem.name != "nfs"',
        '{"xfs": 1}[kind]',
    ],
)
def test_the_check_sees_a_test_of_a_type(code):
    assert list(type_tests(ast.parse(code)))


def test_only_filesystems_tests_the_name_of_a_type():
    others = {
        name: module for name, module in MODULES.items() if not name.startswith("filesystems/")
    }
    assert [
        f"{name}:{line}" for name, module in others.items() for line in type_tests(module)
    ] == []


def test_each_public_class_has_a_name_of_its_own():
    homes = collections.defaultdict(list)
    for name, module in MODULES.items():
        for node in module.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    assert {name: places for name, places in homes.items() if len(places) > 1} == {}


def test_the_architecture_page_lists_every_package():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    packages = [path.parent.name for path in PACKAGE.glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []
