# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""A tree that is hard to copy, and a record of all that must survive. Both need Linux and root.

Nothing here uses the product's code.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import socket
import stat
import struct
import subprocess
from pathlib import Path

from tests.support.needs import need, need_tools

ODD_NAMES = [b"new\nline", b"\xff\xfe", b"-rf", b" a'b\"c\\d $(e) *", "é☃".encode(), b"n" * 255]
MOUNT_POINT = "nested mount"
_MIB = 1 << 20
# These numbers hold on x86 and Arm.
_GETFLAGS, _FSGETXATTR = 0x80086601, 0x801C581F
# ext4's index, huge-file, extents and inline flags, and XFS's prealloc and has-attributes flags.
_LAYOUT_FLAGS, _LAYOUT_XFS_FLAGS = 0x1000 | 0x40000 | 0x80000 | 0x10000000, 0x2 | 0x80000000


def acl(user):
    """Return the attribute value of an ACL that lets `user` read and search."""
    nobody = 0xFFFFFFFF
    entries = [(1, 7, nobody), (2, 5, user), (4, 5, nobody), (0x10, 5, nobody), (0x20, 0, nobody)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)


@contextlib.contextmanager
def mounted(*arguments):
    """Run mount(8) with `arguments`, and unmount afterwards, wherever the mount has moved."""
    subprocess.run(["mount", *arguments], check=True)
    fd = os.open(arguments[-1], os.O_PATH)
    try:
        yield
    finally:
        command = ["umount", "--lazy", "--no-canonicalize", f"/proc/self/fd/{fd}"]
        subprocess.run(command, pass_fds=[fd], check=True)
        os.close(fd)


@contextlib.contextmanager
def awkward_tree(top):
    """Fill the directory `top`, which may be missing, and yield it with MOUNT_POINT mounted.

    It takes about 3 MiB, and has 600 MiB of holes. It has no flag that forbids removing it.
    """
    need(os.geteuid() == 0, "needs root")
    need_tools("setcap", "chattr", "fallocate")
    top = Path(top)
    (top / "sub/empty").mkdir(parents=True)
    _write_files(top)
    _make_links_and_special_files(top)
    _set_attributes(top)
    for index, path in enumerate(sorted(top.rglob("*"))):
        times = (10**18 + 123_456_789 + index, 11 * 10**17 + 987_654_321 + index)
        os.utime(path, ns=times, follow_symlinks=False)
    (top / MOUNT_POINT).mkdir()
    with mounted("-t", "tmpfs", "none", top / MOUNT_POINT):
        (top / MOUNT_POINT / "file").write_text("on another file system")
        yield top


def _write_files(top):
    for name in [*map(os.fsdecode, ODD_NAMES), "capable", "setuid", "private", "sub/older"]:
        (top / name).write_bytes(os.fsencode(name) * 101)
    (top / "empty").touch()
    (top / "large").write_bytes(hashlib.shake_128().digest(_MIB + 13))
    (top / "zeros").write_bytes(bytes(1 << 16))
    with (top / "sparse").open("wb") as file:
        for offset in (_MIB, 200 * _MIB + 5):
            file.seek(offset)
            file.write(b"island" * 2000)
        file.truncate(300 * _MIB)
    with (top / "hole").open("wb") as file:
        file.truncate(300 * _MIB)
    (top / "preallocated").write_bytes(b"start" * 2000)
    subprocess.run(["fallocate", "--keep-size", "--length=1M", top / "preallocated"], check=True)


def _make_links_and_special_files(top):
    (top / "symlink").symlink_to("sub")
    (top / "dangling").symlink_to(os.fsdecode(b"/absent/\xff\n"))
    os.mkfifo(top / "fifo")
    os.mknod(top / "character", stat.S_IFCHR | 0o640, os.makedev(1, 3))
    os.mknod(top / "block", stat.S_IFBLK | 0o600, os.makedev(240, 70000))
    with socket.socket(socket.AF_UNIX) as server, contextlib.chdir(top):
        server.bind("socket")
    for name in ("large", "symlink", "fifo"):
        os.link(top / name, top / "sub" / f"{name}-link", follow_symlinks=False)


def _set_attributes(top):
    for name in (".", "capable", "setuid", "private", "sub", "dangling", "fifo"):
        os.chown(top / name, 1234, 5678, follow_symlinks=False)
        os.setxattr(top / name, "trusted.id", b"\0\xff" + name.encode(), follow_symlinks=False)
    for name, mode in {"setuid": 0o6755, "private": 0, "sub": 0o3775, ".": 0o751}.items():
        (top / name).chmod(mode)
    subprocess.run(["setcap", "cap_net_bind_service+ep", top / "capable"], check=True)
    os.setxattr(top / "large", "user.empty", b"")
    os.setxattr(top / "large", b"user.\xff=", b"x" * 700)
    os.setxattr(top / "large", "security.selinux", b"system_u:object_r:httpd_sys_content_t:s0\0")
    for name in ("zeros", "sub", "fifo"):
        os.setxattr(top / name, "system.posix_acl_access", acl(4321))
    os.setxattr(top / "sub", "system.posix_acl_default", acl(8765))  # sub/older has none.
    subprocess.run(["chattr", "+dA", top / "zeros", top / "sub/empty"], check=True)


def snapshot(path, *, atimes=False):
    """Return what must survive of the tree at `path`, by relative path as bytes.

    A mount point counts as an empty entry, of which only the name is kept. Taking a snapshot
    moves the access times of symbolic links, so `atimes` adds those of the other entries only.
    """
    top = os.fsencode(os.path.realpath(path))
    table = Path("/proc/self/mountinfo").read_bytes().splitlines()
    mounts = {
        re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), line.split(b" ")[4])
        for line in table
    }
    entries, links = {}, {}
    # Each waiting entry holds a descriptor of its directory, as its path may be too long to use.
    waiting = [(b".", os.open(top, os.O_PATH), b".")]
    while waiting:
        relative, parent, name = waiting.pop()
        if name != b"." and top + relative[1:] in mounts:
            entries[relative] = "mount point"
        else:
            status = os.lstat(name, dir_fd=parent)
            here = b"/proc/self/fd/%d/%s" % (parent, name)
            entries[relative] = entry = _describe(here, status, atimes)
            if stat.S_ISDIR(status.st_mode):
                fd = os.open(here, os.O_RDONLY | os.O_NOATIME)
                names = map(os.fsencode, os.listdir(fd))
                waiting += [(relative + b"/" + each, os.dup(fd), each) for each in names]
                os.close(fd)
            else:
                entry["names"] = links.setdefault(status.st_ino, set())
                entry["names"].add(relative)
        os.close(parent)
    return entries


def without_mounts(entries, original):
    """Return a copy's snapshot with a mount point wherever the `original` snapshot has one."""
    points = [name for name, entry in original.items() if entry == "mount point"]
    return entries | {name: "mount point" for name in points if name in entries}


def _describe(path, status, atimes):
    names = os.listxattr(path, follow_symlinks=False)
    entry = {
        "mode": stat.filemode(status.st_mode),
        "owner": (status.st_uid, status.st_gid),
        "mtime": status.st_mtime_ns,
        "device": status.st_rdev,
        "attributes": {
            name: os.getxattr(path, name, follow_symlinks=False)
            for name in names
            if not name.startswith("trusted.SGI_ACL_")  # XFS's second name for an ACL.
        },
    }
    if stat.S_ISLNK(status.st_mode):
        return entry | {"target": os.readlink(path)}
    if atimes:
        entry["atime"] = status.st_atime_ns
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        fd = os.open(path, os.O_RDONLY | os.O_NOATIME)
        try:
            entry |= _flags(fd) | (_contents(fd, status) if stat.S_ISREG(status.st_mode) else {})
        finally:
            os.close(fd)
    return entry


def _flags(fd):
    flags, xfs_flags, hint, project, cow_hint = 0, 0, 0, 0, 0
    with contextlib.suppress(OSError):
        (flags,) = struct.unpack("I4x", fcntl.ioctl(fd, _GETFLAGS, bytes(8)))
        reply = fcntl.ioctl(fd, _FSGETXATTR, bytes(28))
        xfs_flags, hint, project, cow_hint = struct.unpack("II4xII8x", reply)
    return {
        "flags": (flags & ~_LAYOUT_FLAGS, xfs_flags & ~_LAYOUT_XFS_FLAGS),
        "hints": (hint, cow_hint),
        "project": project,
    }


def _contents(fd, status):
    # By offset, a digest of each 64 KiB that is not all zeros.
    digests, offset, size = {}, 0, 1 << 16
    with contextlib.suppress(OSError):  # There is no more data.
        while True:
            offset = os.lseek(fd, offset, os.SEEK_DATA) // size * size
            if (data := os.pread(fd, size, offset)).strip(b"\0"):
                digests[offset] = hashlib.sha256(data).hexdigest()
            offset += size
    # Rounded, as blocks of attributes and extent maps count too.
    return {"size": status.st_size, "data": digests, "MiB used": round(status.st_blocks / 2048)}
