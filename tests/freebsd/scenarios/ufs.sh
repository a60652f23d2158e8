# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# Write a tree to UFS, and read it back cold.

new_ufs "$@"
record write "-m full -p io,alloc" '
	$SEEKSCOPE_MARK untar
	tar -xf "$here/input"
	$SEEKSCOPE_MARK writers'"$TWO_WRITERS"'
	echo x >"$(printf "odd \377\n\t\033[red]\\\\n\"")"
	ln -s left link
	printf %40000s x >"$(printf %0255d 0)"
	sync
	rm 000*
	cd / && umount "$mnt"'
mount -o noatime "$device" "$mnt"
list_inodes >"$out/inodes"
empty_caches
record read "-m full -p io" 'tar -cf - . >/dev/null'
umount "$mnt"
dd if="/dev/$disk" bs=1m | gzip -1 >"$out/disk.gz"
