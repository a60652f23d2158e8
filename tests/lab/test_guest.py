# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The guest runner, on Debian's stock kernel."""

import subprocess
import threading
from pathlib import Path

import pytest

from seekscope.base.errors import SeekscopeError
from seekscope.lab import guest as guest_module
from seekscope.lab.initramfs import read_modules
from seekscope.lab.kernels import open_kernel
from seekscope.lab.qemu import GuestError
from tests.support.guests import debian_guest, kernel_tree

pytestmark = pytest.mark.guest


def unsigned_module(guest, directory):
    """A copy of a stock module that the kernel tells from the original: it gets the taint E."""
    [original] = guest.kernel.modules.rglob("ext4.ko*")
    raw = read_modules([original])["ext4"]
    path = directory / "any name.ko"
    path.write_bytes(raw.removesuffix(b"~Module signature appended~\n"))
    return path


def test_a_job_gets_its_disk_and_modules_and_returns_files_and_status(tmp_path):
    shared = tmp_path / "a, b"
    shared.mkdir()
    (shared / "in").write_text("there and back")
    script = f"""
        uname -r; cat /sys/block/vda/size; ls /sys/class/net
        cat /sys/module/ext4/taint
        cp in out; touch '{tmp_path}/stray'; printf '\\377' >&2; exit 7
    """
    with debian_guest(disk_size=3 << 20) as guest:
        guest.modules = [unsigned_module(guest, tmp_path)]
        result = guest.run(script, shared)
    assert result.status == 7
    assert result.output.split() == [guest.kernel.release, "6144", "lo", "E", "\ufffd"]
    assert (shared / "out").read_text() == "there and back"
    assert not (tmp_path / "stray").exists()


def test_a_time_out_leaves_no_process(tmp_path):
    with debian_guest() as guest, pytest.raises(GuestError, match="did not finish in 1 s"):
        guest.run("sleep 1000", tmp_path, timeout=1)
    assert bytes(tmp_path) not in subprocess.check_output(["ps", "-eww", "-o", "args"])


def test_a_job_can_be_cancelled(tmp_path):
    cancel = threading.Event()
    cancel.set()
    with debian_guest() as guest, pytest.raises(GuestError, match="was stopped"):
        guest.run("sleep 1000", tmp_path, cancel=cancel)


@pytest.mark.extended
def test_a_crash_is_told_apart_from_a_failed_job_even_after_kvm_was_tried(tmp_path, monkeypatch):
    monkeypatch.setattr(guest_module, "kvm_offered", lambda: True)
    with debian_guest() as guest, pytest.raises(GuestError, match="during the job") as caught:
        guest.run("echo so far; echo c >/proc/sysrq-trigger", tmp_path)
    assert "Kernel panic" in str(caught.value)
    assert caught.value.output == "so far\n"


@pytest.mark.extended
def test_a_module_for_another_kernel_never_runs_the_job(tmp_path):
    with debian_guest() as guest:
        module = unsigned_module(guest, tmp_path)
        module.write_bytes(module.read_bytes().replace(b" SMP ", b" XXX "))
        guest.modules = [module]
        with pytest.raises(GuestError, match="refused a module"):
            guest.run("touch ran", tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["missing.ko", "text.ko", "text.ko.xz", "text.ko.zst"])
def test_what_is_no_module_is_refused_before_booting(name, tmp_path):
    if name != "missing.ko":
        (tmp_path / name).write_text("text")
    with (
        debian_guest(modules=[tmp_path / name]) as guest,
        pytest.raises(SeekscopeError, match=name),
    ):
        guest.run("true", tmp_path)


def test_an_image_finds_the_modules_beside_it():
    [image] = kernel_tree().glob("boot/vmlinuz-*")
    with open_kernel(image) as kernel:
        assert kernel.release == image.name.removeprefix("vmlinuz-")
        assert kernel.modules.is_relative_to(kernel_tree().resolve())


@pytest.mark.parametrize("name", [".", "missing", "empty", "text", "text.deb", "/dev/zero"])
def test_what_is_no_kernel_is_refused(name, tmp_path):
    (tmp_path / "empty").touch()
    for text in ("text", "text.deb"):
        (tmp_path / text).write_text("text" * 1000)
    with pytest.raises(SeekscopeError, match="bzImage"), open_kernel(Path(tmp_path, name)):
        pass
