# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Kernels, modules and patches. The modules are small C files, compiled here."""

import contextlib
import lzma
import random
import re
import subprocess

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.doctor import kernel as points
from seekscope.doctor.output import show_kernel
from seekscope.review.patch_check import check_changes
from seekscope.sources.kernel.binary import open_binary
from seekscope.sources.kernel.patch import PatchedFunction, read_patch
from tests.support.guests import kernel_tree
from tests.support.needs import REPOSITORY, need_tools

SOURCE = """
char marker __attribute__((section(SECTION)));
int __tracepoint_fs_allocate, sdt_vfs_namecache_lookup_hit__negative;
extern int elsewhere(int);
static inline __attribute__((always_inline)) int folded(int x) { return x * FOLDED; }
int cloned(int) __asm__("cloned.constprop.0");
int cloned(int x) { return elsewhere(x); }
static __attribute__((noinline)) int callee(int x) { return x ^ 5; }
int patched(int x) { return PATCHED; }
int caller(int x) { return callee(x) + folded(x); }
"""


@pytest.fixture
def module(tmp_path):
    need_tools("gcc")

    def build(name, *flags, section=".modinfo", patched="x", folded=3):
        macros = [f'-DSECTION="{section}"', f"-DPATCHED={patched}", f"-DFOLDED={folded}"]
        command = ["gcc", "-xc", "-", "-r", "-nostdlib", "-Wl,--build-id", "-o", tmp_path / name]
        subprocess.run([*command, *macros, *flags], input=SOURCE.encode(), check=True)
        return tmp_path / name

    return build


@pytest.fixture
def probes(tmp_path, monkeypatch):
    for name, text in {
        "linux/one.bt": "// kprobe:commented\ntracepoint:fs:fs_allocate, tracepoint:fs:fs_free {}\n"
        "kretfunc:fs:patched, kprobe:folded, kprobe:cloned, kprobe:elsewhere {}",
        "linux/other.bt": "tracepoint:block:block_rq_issue {}",
        "freebsd/one.d": "fbt::patched:entry, vfs:namecache:lookup:hit-negative, io:::start {}",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(points, "probe_directory", lambda: tmp_path)


def statuses(path):
    return {point.name: point.status for point in points.check_kernel(path).points}


def test_linux_probe_points(module, probes, capsys):
    path = module("fs.ko", "-g")
    assert statuses(path) == {
        "fs:fs_allocate": "present",
        "fs:fs_free": "absent",
        "patched": "present",
        "folded": "inlined",
        "cloned": "renamed",
        "elsewhere": "absent",
    }
    show_kernel(points.check_kernel(path))
    assert "renamed cloned.constprop.0" in capsys.readouterr().out


def test_inlining_is_not_guessed_without_debug_information(module, probes):
    assert statuses(module("fs.ko"))["folded"] == "absent"


def test_freebsd_probe_points(module, probes):
    assert statuses(module("fs.ko", section="set_modmetadata_set")) == {
        "patched": "present",
        "vfs:namecache:lookup:hit-negative": "present",
        "io:::start": "absent",
    }


def test_the_build_id_is_readelfs_even_when_compressed(module, tmp_path):
    path = module("fs.ko")
    expected = re.search(r"Build ID: (\w+)", subprocess.getoutput(f"readelf -n {path}"))[1]
    (tmp_path / "fs.ko.xz").write_bytes(lzma.compress(path.read_bytes()))
    with open_binary(tmp_path / "fs.ko.xz") as binary:
        assert binary.build_id == expected


@pytest.mark.guest
def test_debians_stripped_boot_image_is_read_through_btf():
    found = statuses(next(kernel_tree().glob("boot/vmlinuz-*")))
    assert found["block:block_rq_issue"] == "present"
    assert found["ext4:ext4_allocate_blocks"] == "absent"  # ext4 is a module there.


def test_other_files_are_refused(module, tmp_path):
    (tmp_path / "text").write_text("hello")
    for path, phrase in [
        (tmp_path / "text", "not an ELF file"),
        (tmp_path, "not a regular file"),
        (module("plain.o", section=".data"), "not a Linux or FreeBSD"),
    ]:
        with pytest.raises(SeekscopeError, match=phrase):
            points.check_kernel(path)


def test_a_damaged_module_gives_a_result_or_one_error(module, probes):
    path = module("fs.ko", "-g")
    whole, draw, refused = path.read_bytes(), random.Random(1), 0
    for trial in range(60):
        damaged = bytearray(whole[: draw.randrange(len(whole))] if trial % 6 == 0 else whole)
        for _ in range(30):
            damaged[draw.randrange(len(damaged))] = draw.randrange(256)
        path.write_bytes(damaged)
        refused += 1
        with contextlib.suppress(SeekscopeError):
            points.check_kernel(path)
            check_changes([PatchedFunction("fs.c", "patched")], {"fs": path}, {"fs": path})
            refused -= 1
    assert 10 <= refused < 60


def test_only_what_changed_differs(module):
    changes = [
        PatchedFunction("fs.c", name) for name in ("patched", "caller", "folded", "nowhere", None)
    ]

    def check(**macros):
        sides = {"fs": module("a.ko", "-g")}, {"fs": module("b.ko", "-g", **macros)}
        return [place.status for place in check_changes(changes, *sides)]

    assert check() == ["same", "same", "same", "not-found", "unchecked"]
    # `patched` grows, which moves `caller` away from its callee.
    assert check(patched="x * x + 7")[:2] == ["differs", "same"]
    assert check(folded=11)[:3] == ["same", "differs", "inlined"]


@pytest.mark.parametrize(
    ("name", "functions", "workload"),
    [
        ("ext4-spread-directories", ["find_group_orlov"], "ports"),
        (
            "ext4-one-block-in-eight",
            ["ext4_mb_use_best_found", "ext4_mb_simple_scan_group", "ext4_mb_new_blocks"],
            "srctree",
        ),
    ],
)
def test_the_example_patches(name, functions, workload):
    places = check_changes(read_patch(REPOSITORY / f"contrib/patches/{name}.patch"), {}, {})
    assert [place.function for place in places] == functions
    assert all(workload in place.workloads for place in places)


FREEBSD_DIFF = """\
--- a/sys/ufs/ffs/ffs_alloc.c
+++ b/sys/ufs/ffs/ffs_alloc.c
@@ -10,10 +10,10 @@ ffs_valloc(struct vnode *pvp,
-\t/* An old comment. */
+\t/* A new comment. */
 }
-#define LIMIT 1
+#define LIMIT 2
 static ino_t
 ffs_dirpref(struct inode *pip)
 {
 \tif (near(pip))
-\t\t*out = 1;
+\t\t*out = 2;
 \treturn (0);
 }
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_hunk_that_runs_into_the_next_function(tmp_path, newline):
    (tmp_path / "diff").write_text(FREEBSD_DIFF, newline=newline)
    assert [change.function for change in read_patch(tmp_path / "diff")] == [None, "ffs_dirpref"]


@pytest.mark.parametrize("text", ["", "hello\n", FREEBSD_DIFF[:150], "@@ -1 +1 @@\n-a\n+b\n"])
def test_what_is_no_whole_diff_is_refused(tmp_path, text):
    (tmp_path / "diff").write_text(text)
    with pytest.raises(SeekscopeError, match="diff"):
        read_patch(tmp_path / "diff")
