# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# Read a tree from a server on the loopback interface, with the mount options given.

new_ufs -U
mkdir -p "$mnt/include" "$mnt/sys/compile" served
for name in $(seq 13); do echo x >"$mnt/include/$name.h"; done
umount "$mnt"
mount "$device" served
printf '%s\n' "$here/served -maproot=root 127.0.0.1" "V4: / 127.0.0.1" >exports

# serve COMMAND...: start a daemon that stays in the foreground, and have it ended.
serve() {
	"$@" &
	undo="kill -s $signal $!; wait $!; $undo"
	sleep 3
}
undo="umount -f '$here/served'"
signal=TERM && serve rpcbind -d -h 127.0.0.1
# mountd adds 127.0.0.1 to its addresses itself, and fails if it is given twice.
serve mountd -d -h fe80::1%lo0 "$here/exports"
signal=USR1 && serve nfsd --debug -t -n 2 -h 127.0.0.1
mount_nfs -o "$1,retrycnt=1" "127.0.0.1:$here/served" "$mnt"

sh agent -o "$out/nfs.spool" "$mnt" -- sh -ec '
	nfsstat -cE >"$out/before"
	(cd "$mnt/sys/compile" && for _ in 1 2 3; do cat ../../include/*.h >/dev/null; done)
	nfsstat -cE >"$out/after"'
