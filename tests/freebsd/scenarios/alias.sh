# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2034,SC2154 # common.sh shares variables; workloads expand their own.
#
# Read 101 files from UFS that is mounted through another name of its device. Given an NVMe disk,
# which it erases, that name is the driver's alias. Otherwise it is a link in /dev to a memory disk.

if [ $# = 1 ]; then
	undo="gpart destroy -F $1"
	gpart create -s gpt "$1"
	gpart add -t freebsd-ufs -b 1m -s 64m "$1"
	export device="/dev/${1}p1" traced="$1"
	newfs -U "$device"
	other_name=/dev/nvd${1#nda}p1
else
	new_ufs -U
	umount "$mnt"
	export traced="$disk"
	other_name="/dev/link to $disk"
	ln -s "$device" "$other_name"
	undo="rm -f '$other_name'"
fi
mount "$other_name" "$mnt"
for name in $(seq 101); do echo x >"$mnt/$name"; done
empty_caches
record direct "-p io" :
umount "$mnt"

mount -o noatime "$other_name" "$mnt"
mount | grep -F "$mnt" >"$out/mount"
record read "-m full" '
	iostat -Ixd "$traced" >"$out/before"
	cat $(seq 101) >/dev/null
	iostat -Ixd "$traced" >"$out/after"'
(cd "$mnt" && seq 101 | xargs stat -f %i) >"$out/read-inodes"

if [ $# = 0 ]; then
	rm "$other_name"
	record unlinked "-p io" :
fi
