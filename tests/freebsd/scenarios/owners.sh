# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# In each mode: read a file that was opened before, write one through the cache and one from a jail.
# Keep the disk busy for a while. Then write two files out of order, one of them filled.

new_ufs -U
cp /bin/dd logspam
for mode in full summary; do
	mkdir -p "$mnt/$mode/deep"
	dd if=/dev/zero of="$mnt/$mode/deep/old" bs=64k count=5
	empty_caches
	iostat -Idx "$disk" >"$out/$mode.before"
	record "$mode" "-m $mode -p io" "cd $mode"'
		cat <&7 >/dev/null
		"$here/logspam" if=/dev/zero of=app.log bs=64k count=101
		fsync app.log
		jail -c name=www path=/ command=dd if=/dev/zero of="$PWD/jailed" bs=64k count=11 conv=fsync
		for _ in 1 2 3 4 5 6 7; do dd if="$device" of=/dev/null bs=1m; done
		sleep 1' 7<"$mnt/$mode/deep/old"
	iostat -Idx "$disk" >"$out/$mode.after"
done

dd if=/dev/zero of="$mnt/filled" bs=128k count=64 conv=fsync
for name in download filled; do
	for step in $(seq 64); do
		dd if=/dev/zero of="$mnt/$name" bs=128k count=1 oseek=$((step * 39 % 64)) conv=notrunc,fsync
	done 2>/dev/null
done
umount "$mnt"
dd if="/dev/$disk" bs=1m | gzip -1 >"$out/disk.gz"
