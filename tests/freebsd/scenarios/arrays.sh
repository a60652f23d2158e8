# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2034,SC2154 # common.sh shares variables; workloads expand their own.
#
# Write a tree and read it cold, on UFS on a GEOM array of two partitions. $1 is mirror or stripe.

kldload -n "geom_$1"
members='' disks=''
for start in 1m 3m; do
	each=$(mdconfig -t swap -s 68m)
	disks="$disks $each" members="$members ${each}p1"
	undo="g$1 stop -f seekscope; for each in $disks; do mdconfig -du \$each; done"
	gpart create -s gpt "$each"
	gpart add -t freebsd-ufs -b $start -s 64m "$each"
done
# shellcheck disable=SC2086 # One argument for each member.
"g$1" label -s 65536 seekscope $members
export device="/dev/$1/seekscope" disks
newfs -U -c 1024 "$device"
mount -o noatime "$device" "$mnt"

record trace "-m full -p io,alloc" '
	$SEEKSCOPE_MARK write
	tar -xf "$here/input"
	cd / && umount "$mnt" && mount -o noatime "$device" "$mnt"
	$SEEKSCOPE_MARK read
	iostat -Ixd $disks >"$out/before"
	tar -cf - -C "$mnt" src | cat >/dev/null
	iostat -Ixd $disks >"$out/after"
	$SEEKSCOPE_MARK "(end)"'
