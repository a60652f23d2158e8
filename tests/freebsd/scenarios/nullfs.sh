# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# Work through two layers of nullfs. Then put the lower directory out of reach in three ways, and
# follow the remedy of each refusal.

new_ufs -U
lower="$mnt/jail base" middle="$here/100% on (one)" top="$here/top view"
export top disk
mkdir -p "$lower/usr src/include" "$middle" "$top"
(cd "$lower/usr src/include" && for name in $(seq -f here%g 211); do echo x >"$name"; done)
empty_caches
# Forcing the real file system off takes the layers above it along.
mount -t nullfs "$lower" "$middle"
mount -t nullfs "$middle/usr src" "$top"

sh agent -o "$out/read.spool" -m full "$top" -- sh -ec '
	iostat -Ixd "$disk" >"$out/before"
	cd "$top/include"
	for _ in 1 2; do
		cat $(seq -f here%g 211) $(seq -f absent%g/below 211) >/dev/null 2>&1 || :
	done
	stat $(seq 53 | sed "s/.*/../") >/dev/null
	iostat -Ixd "$disk" >"$out/after"'
(cd "$top/include" && stat -f %i here*) >"$out/read-inodes"
sh agent -o "$out/write.spool" -p alloc "$top" -- sh -ec 'cd "$top" && mkdir $(seq -f new%g 17)'
(cd "$lower/usr src" && stat -f '%N %i' new*) >"$out/new-inodes"
record direct "-p io" :

# refused NAME PATH: keep the message with which PATH is refused.
refused() {
	if sh agent -o "$out/refused.spool" "$2" -- true 2>"$out/$1.refusal"; then exit 1; fi
}

# accepted NAME PATH: keep a recording of PATH.
accepted() {
	sh agent -o "$out/$1.spool" -p io "$2" -- true
}

mount -t tmpfs tmpfs "$lower"
refused covered "$top"
umount "$lower"
accepted covered "$top"

mount -t nullfs -o ro "$lower" "$lower"
refused self "$lower"
umount "$lower"
accepted self "$lower"

# Its old name now leads to another file system.
mv "$lower" "$mnt/moved"
ln -s "$here" "$lower"
refused moved "$top"
accepted moved "$mnt/moved"
