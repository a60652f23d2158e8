# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# Write to the ext2 or ext4 image that is the input.

disk=$(mdconfig -t swap -s 16m)
gzip -d <input | dd of="/dev/$disk" obs=1m
mount -t ext2fs "/dev/$disk" "$mnt"
record write "-m full -p alloc" '
	mkdir -p a/b c'"$TWO_WRITERS"'
	echo x >a/b/doomed
	rm a/b/doomed'
list_inodes >"$out/inodes"
umount "$mnt"
dd if="/dev/$disk" bs=1m | gzip -1 >"$out/disk.gz"
