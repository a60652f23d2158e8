# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2086,SC2154 # Lists are several words; the test sets two variables.
#
# The functions of test_arrays.py's job. Each member is a loop device on an image of the same name.

modprobe -a ext4 loop raid0 raid1 raid10 raid456 dm-raid
export MDADM_NO_UDEV=1 DM_DISABLE_UDEV=1
names='' number=0

# make_array NAME MEMBERS OPTION...: make it, fill it, and mount it afresh on /NAME.
make_array() {
	name=$1 count=$2 members='' number=$((number + 1))
	shift 2
	for _ in $(seq "$count"); do
		member=$(losetup -f)
		truncate -s 64M "${member##*/}.img" && losetup "$member" "${member##*/}.img"
		echo 1 >"/sys/block/${member##*/}/queue/rotational" # md picks a mirror's member by it.
		members="$members $member"
	done
	if [ "${name%%-*}" = md ]; then
		device=/dev/md$number
		mdadm --create --run $device -n "$count" "$@" $members
	else
		device=/dev/group$number/data
		vgcreate -q group$number $members && lvcreate -qy -n data -L 48M "$@" group$number
	fi
	mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,nodiscard $device
	mkdir "/$name" && mount $device "/$name"
	case " $traced " in *" $name "*) tar -xf tree.tar -C "/$name" ;; esac
	cp contents "/$name"
	umount "/$name" && mount -o noatime,no_prefetch_block_bitmaps $device "/$name"
	names="$names $name"
}

# Python starts slowly under emulation, so one run of it does everything.
scan_and_trace() {
	cat >commands.py <<'END'
import sys

from seekscope.cli.main import main

traced, names = (words.split() for words in sys.argv[1:])
for name in names:
    if name in traced:
        read = ["sh", "-c", f"tar -cf - /{name} | cat >/dev/null"]
        flags = ["--backend", "bpftrace", "--probes", "io", "--mode", "full", "--scan"]
        assert not main(["record", f"/{name}", "-o", f"{name}.seek", *flags, "--", *read])
    assert not main(["score", f"/{name}", "-o", f"{name}.scan"])
END
	$python commands.py "$traced" "$names"
	sync
}
