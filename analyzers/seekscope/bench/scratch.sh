# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The part of job.sh that makes, mounts and releases the scratch file system, and changes settings.
# lab/scratch.py does the like, but hosts and guests may have no Python.
# shellcheck disable=SC2154 # job.sh and side.sh set them.

check_device() {
	[ -b "$device" ] || { [ "$system" = FreeBSD ] && [ -c "$device" ]; } ||
		die "$device is not a disk device" "Name a disk or a partition."
	if [ "$system" = Linux ]; then
		[ -z "$(lsblk -nro MOUNTPOINT "$device")" ] ||
			die "$device or a part of it is mounted" "Unmount it first. Nothing was written."
	elif mount -p | grep -Eq "^$device([ps][0-9]+[a-h]?|[a-h])?[[:space:]]"; then
		die "$device or a part of it is mounted" "Unmount it first. Nothing was written."
	fi
}

make_image_device() {
	must "making the image" "Set TMPDIR to a larger disk." truncate -s "$size" "$home/image"
	if [ "$system" = Linux ]; then
		must losetup "It needs loop devices." losetup --find --show "$home/image"
		device=$(tail -n 1 "$log")
		# A loop device that is detached while open lasts until it is closed, however the job ends.
		exec 8<"$device"
		losetup --detach "$device"
	else
		must mdconfig "It needs memory disks." mdconfig -a -t vnode -f "$home/image"
		memory_disk=$(tail -n 1 "$log")
		device=/dev/$memory_disk
	fi
	rm "$home/image"
}

# Exports the device over NFS. It runs only in a guest, which has no network but its loopback.
serve_nfs() {
	mkdir "$home/export"
	mount "$device" "$home/export" &&
		mount -t nfsd nfsd /proc/fs/nfsd &&
		rpcbind &&
		exportfs -o rw,async,no_root_squash,no_subtree_check,fsid=0 "127.0.0.1:$home/export" &&
		rpc.mountd &&
		rpc.nfsd --grace-time 10 --lease-time 10 4 &&
		{ [ "$delay" = 0 ] || tc qdisc add dev lo root netem delay "${delay}us"; }
}

# write_setting NAME VALUE
write_setting() {
	case $1 in
	/*) printf '%s\n' "$2" >"$1" ;;
	*) sysctl "$1=$2" >/dev/null ;;
	esac
}

# change_setting NAME VALUE: set a sysctl or a file in /sys, and note its old value.
change_setting() {
	name=$(printf %s "$1" | sed "s/{device}/${device##*/}/")
	case $name in
	/*) must "reading $name" "Check its name." sed 's/.*\[\(.*\)\].*/\1/' "$name" ;;
	*) must "reading $name" "Check its name." sysctl -n "$name" ;;
	esac
	# A setting of the scratch device goes away with the device, so it needs no restoring.
	[ "$name" != "$1" ] || printf '%s %s\n' "$name" "$(cat "$log")" >>"$home/settings"
	must "setting $name" "Check its value." write_setting "$name" "$2"
}

restore_settings() {
	[ -e "$home/settings" ] || return 0
	while read -r name value; do
		write_setting "$name" "$value"
	done <"$home/settings"
	rm "$home/settings"
}

# make_pool OPTION...: make a ZFS pool. Like any file system here, it starts out unmounted.
# The probes know its dataset by the first pool's ID, which changes if zpool moves to another CPU.
make_pool() {
	$PIN "${CPUS%% *}" zpool create -f -o cachefile=none -m legacy "$@" "${home##*/}" "$device" || return
	id=$(zfs get -Hpo value objsetid "${home##*/}")
	export_pool
	export SEEKSCOPE_DATASET="${SEEKSCOPE_DATASET:-$id}"
	[ "$id" = "$SEEKSCOPE_DATASET" ] || { echo "its dataset is $id, not $SEEKSCOPE_DATASET" && false; }
}

# An imported pool starts with an empty cache. Linux partitions a whole disk.
import_pool() {
	for member in "$device" "${device}1" "${device}p1"; do
		[ ! -e "$member" ] || ! zpool import -d "$member" -o cachefile=none "${home##*/}" || break
	done
}

# mount_pool OPTIONS
mount_pool() {
	import_pool
	mount -t zfs -o "$1" "${home##*/}" "$mnt"
}

need_zfs() {
	[ -e /dev/zfs ] || [ "$system" != Linux ] || modprobe zfs || return
	command -v zpool
}

format() {
	[ "$fs" != zfs ] || must "loading ZFS" "Install OpenZFS, or name a --host that has it." need_zfs
	# wipefs opens the device exclusively, so it also refuses a member of md, LVM or dm-crypt.
	[ "$system" != Linux ] || must "wiping $device" "Stop what uses it." wipefs --all "$device"
	must mkfs "Check the mkfs options, the size, and that the program is there." make_filesystem
}

mount_scratch() {
	must mount "Check the mount options, and that the kernel has $fs." explained mount_filesystem
	apply_mount_settings
}

export_pool() {
	[ "$fs" != zfs ] || zpool export "${home##*/}"
}

unmount_scratch() {
	must umount "A phase must leave no process behind." umount "$mnt"
	[ "$system" = Linux ] || export_pool
	[ "$system" = Linux ] || return 0
	# The tracer's mount namespace, or any made since, has a copy of the mount that would keep the
	# caches warm. Removing the mount point detaches every copy.
	rmdir "$mnt"
	mkdir "$mnt"
	export_pool
	blockdev --flushbufs "$device"
}

check_link_limit() {
	limit=$(($(getconf LINK_MAX "$mnt") - 2))
	[ "$subdirectories" -le "$limit" ] ||
		die "a directory on $fs holds at most $limit subdirectories, not $subdirectories" \
			"Lower --scale, or pass --set layout=two-level."
}

# Makes and mounts a first file system, which no run uses, for the agent to read its geometry.
prepare_scratch() {
	mkdir "$mnt"
	[ -z "$modules" ] || must "loading $modules" "The kernel needs them." eval "modprobe -a $modules"
	if [ -n "$device" ]; then check_device; else make_image_device; fi
	format
	[ -z "$nfs" ] || must "serving NFS" "Install nfs-kernel-server and iproute2." serve_nfs
	mount_scratch
	[ "$system" != FreeBSD ] || check_link_limit
}

release_scratch() {
	restore_settings
	umount "$mnt" || umount -f "$mnt" || umount -l "$mnt"
	export_pool
	[ -z "${memory_disk:-}" ] || mdconfig -d -u "$memory_disk"
	rm -f "$home/image"
	rmdir "$mnt"
}
