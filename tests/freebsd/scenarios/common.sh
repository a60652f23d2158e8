# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2034 # Inner shells and the scenarios use these.
#
# What each scenario starts with. It runs as root in an empty directory, which has the product's
# emitted script as `agent` and the test's input as `input`. Its results are the files in out/.

set -eu
here=$PWD out=$PWD/out disk='' undo=:
mnt=$(printf '%s/a \\n \047mount\047 (point)' "$here")
export here out mnt
mkdir "$out" "$mnt"

clean_up() {
	set +e
	cd / && umount -f "$mnt" 2>/dev/null
	eval "$undo"
	[ -z "$disk" ] || mdconfig -du "$disk"
}
trap clean_up EXIT

# new_ufs NEWFS_OPTION...: mount a new file system of 16 groups, on a partition of a memory disk.
new_ufs() {
	disk=$(mdconfig -t swap -s 66m)
	gpart create -s gpt "$disk"
	gpart add -t freebsd-ufs -b 1m -s 64m "$disk"
	export device="/dev/${disk}p1"
	newfs -c 1024 "$@" "$device"
	[ "$1" = -U ] || tunefs -n disable "$device" # From 15 on, soft updates are the default.
	mount -o noatime "$device" "$mnt"
}

empty_caches() {
	umount "$mnt"
	mount -o noatime "$device" "$mnt"
}

# record NAME OPTIONS WORKLOAD: trace WORKLOAD, which starts in the mount point.
record() {
	# shellcheck disable=SC2086 # The options are several words.
	sh "$here/agent" -o "$out/$1.spool" $2 "$mnt" -- sh -ec "cd \"\$mnt\"; $3"
}

# The kernel's list of inode, parent's inode, size and type.
list_inodes() {
	(cd "$mnt" && find . -type d) | while read -r dir; do
		parent=$(stat -f %i "$mnt/$dir")
		find "$mnt/$dir" -mindepth 1 -maxdepth 1 -exec stat -f "%i $parent %z %HT" {} +
	done
}

# Two files grow at once, past their direct blocks, while a third grows by fragments.
TWO_WRITERS='
	for name in left right; do
		for _ in 1 2 3 4 5 6; do printf %262144s "$name"; sleep 0.05; done >"$name" &
	done
	for step in 1 2 3 4 5 6 7 8 9; do printf %5000s x >>growing; echo x >"neighbour$step"; done
	wait'
