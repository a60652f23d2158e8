#!/bin/sh
# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
#
# Carries out all the runs of one workload on one side, on Linux or FreeBSD. Tracers are slow to
# start, so one recording spans them all. Before each run this prints "ready" and waits for a line,
# which lets two sides take turns. It has its own code for loop devices, beside lab/scratch.py,
# because it also runs on hosts and in guests where there is no Python.
#
#   job.sh                  sets up, and runs the next form under the agent
#   job.sh turns            does the runs
#   job.sh phase RUN NAME   does one phase, for FreeBSD's time(1)
#
# Beside this file lie side.sh (variables and commands), agent.sh, and for each run N/phases/ and
# N/data/. Results go to out/: trace, build-ids, N-PHASE.time, and error if a run failed.
# shellcheck disable=SC2154 # side.sh sets them.
set -eu

PATH=$PATH:/sbin:/usr/sbin:/usr/local/sbin
job=$(cd "$(dirname "$0")" && pwd)
out=$job/out
system=$(uname -s)
export PATH LC_ALL=C
cd /
# shellcheck source=/dev/null
. "$job/side.sh"

# die PROBLEM REMEDY: write out/error and exit. Only the first failure is kept, as it is the cause.
die() {
	[ -s "$out/error" ] || printf '%s\n%s\n' "$1" "${2:-}" >"$out/error"
	exit 1
}

# must WHAT REMEDY COMMAND...: run COMMAND with its output in out/log, and die if it fails.
must() {
	what=$1 remedy=$2
	shift 2
	"$@" >"$out/log" 2>&1 </dev/null && return
	status=$?
	complaint=$(sed '/^[Uu]sage:/,$d' "$out/log" | tail -n 3 | tr -s '\n\t ' ' ' | cut -c 1-300)
	die "$what failed: ${complaint:-status $status}" "$remedy"
}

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
		device=$(tail -n 1 "$out/log")
		# A loop device that is detached while open lasts until it is closed, however the job ends.
		exec 8<"$device"
		losetup --detach "$device"
	else
		must mdconfig "It needs memory disks." mdconfig -a -t vnode -f "$home/image"
		memory_disk=$(tail -n 1 "$out/log")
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
	[ "$name" != "$1" ] || printf '%s %s\n' "$name" "$(cat "$out/log")" >>"$home/settings"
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
make_pool() {
	zpool create -f -o cachefile=none -m legacy "$@" "${home##*/}" "$device" && zpool export "${home##*/}"
}

# mount_pool OPTIONS: import it, which starts with an empty cache. Linux partitions a whole disk.
mount_pool() {
	for member in "$device" "${device}1" "${device}p1"; do
		[ ! -e "$member" ] || ! zpool import -d "$member" -o cachefile=none "${home##*/}" || break
	done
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
	must mount "Check the mount options, and that the kernel has $fs." mount_filesystem
	apply_mount_settings
}

export_pool() {
	[ "$fs" != zfs ] || zpool export "${home##*/}"
}

unmount_scratch() {
	umount "$mnt"
	[ "$system" = Linux ] || export_pool
	[ "$system" = Linux ] || return 0
	# The tracer's mount namespace, or any made since, has a copy of the mount that would keep the
	# caches warm. Removing the mount point detaches every copy.
	rmdir "$mnt"
	mkdir "$mnt"
	export_pool
	blockdev --flushbufs "$device"
}

release() {
	set +e
	trap '' HUP INT PIPE TERM
	restore_settings
	umount "$mnt" || umount -f "$mnt" || umount -l "$mnt"
	export_pool
	[ -z "$memory_disk" ] || mdconfig -d -u "$memory_disk"
	rm -f "$home/image"
	rmdir "$mnt" "$home"
} 2>/dev/null

run_script() {
	(cd "$mnt" && DATA=$job/$run/data sh -e "$job/$run/phases/$1")
}

# A phase ends when its writes are on the disk, which only unmounting ensures.
run_phase() {
	must "phase $1" "" run_script "$1"
	unmount_scratch
}

# Runs a phase and saves its times as `time -p` prints them. Linux may lack time(1), and FreeBSD's
# date may lack %N, so each system has its own way.
time_phase() {
	if [ "$system" = FreeBSD ]; then
		/usr/bin/time -p -o "$out/$run-$1.time" sh "$job/job.sh" phase "$run" "$1"
		return
	fi
	began=$(date +%s.%N)
	(
		run_phase "$1"
		times >"$out/log"
	)
	awk -v began="$began" -v ended="$(date +%s.%N)" \
		'NR == 2 { printf "real %.3f\nuser %s\nsys %s\n", ended - began, $1, $2 }' \
		"$out/log" >"$out/$run-$1.time"
}

# Marks in parentheses are not phases (is_phase_mark in capture/schema.py). bench/measure.py cuts
# the recording at "(run N)" and "(end N)".
run_once() {
	select_run "$run"
	apply_machine_settings
	if [ -n "$nfs" ]; then find "$home/export" -mindepth 1 -delete; else format; fi
	$SEEKSCOPE_MARK "(run $run)"
	if [ -s "$job/$run/phases/.setup" ]; then
		mount_scratch
		must setup "" run_script .setup
		unmount_scratch
	fi
	for phase in $phases; do
		mount_scratch
		$SEEKSCOPE_MARK "$phase"
		time_phase "$phase"
		$SEEKSCOPE_MARK "(mount)"
	done
	$SEEKSCOPE_MARK "(end $run)"
	restore_settings
}

take_turns() {
	unmount_scratch
	for run in $runs; do
		echo ready
		read -r _
		run_once
	done
	echo ready
	read -r _
}

check_link_limit() {
	limit=$(($(getconf LINK_MAX "$mnt") - 2))
	[ "$subdirectories" -le "$limit" ] ||
		die "a directory on $fs holds at most $limit subdirectories, not $subdirectories" \
			"Lower --scale, or pass --set layout=two-level."
}

# Prints the build ids of the running kernel and driver, which need not be those in /boot.
list_build_ids() {
	if [ "$system" = FreeBSD ]; then
		echo "kernel $(sysctl -n kern.build_id)"
		return
	fi
	for notes in kernel:/sys/kernel/notes "$driver:/sys/module/$driver/notes/.note.gnu.build-id"; do
		# The id is the 20 bytes of the ELF note that has type 3 and the name GNU.
		[ ! -r "${notes#*:}" ] || echo "${notes%%:*} $(od -An -v -tx1 "${notes#*:}" | tr -d ' \n' |
			sed -En 's/.*(03000000|00000003)474e5500(.{40}).*/\2/p')"
	done
}

# Makes and mounts a first file system, which no run uses, for the agent to read its geometry.
prepare() {
	[ -z "$modules" ] || must "loading $modules" "The kernel needs them." eval "modprobe -a $modules"
	if [ -n "$device" ]; then check_device; else make_image_device; fi
	select_run 0
	format
	[ -z "$nfs" ] || must "serving NFS" "Install nfs-kernel-server and iproute2." serve_nfs
	mount_scratch
	[ "$system" != FreeBSD ] || check_link_limit
	list_build_ids >"$out/build-ids"
}

main() {
	[ "$system" = "${wanted_system:-$system}" ] ||
		die "$fs needs $wanted_system, and this is $system" "Name a $wanted_system host."
	[ "$(id -u)" = 0 ] || die "a scratch file system needs root" "Run as root, or allow sudo."
	home=$(mktemp -d "${TMPDIR:-/var/tmp}/seekscope-XXXXXX")
	mnt=$home/mnt memory_disk=
	trap release EXIT
	trap 'exit 1' HUP INT PIPE TERM
	mkdir "$mnt"
	prepare
	if [ "$system" = Linux ]; then SYNC="sync -f ."; else SYNC=sync; fi
	export SYNC SEEKSCOPE_HOME="$home" SEEKSCOPE_DEVICE="$device"
	sh "$job/agent.sh" -o "$out/trace" -d 0 -m full -b "$backend" -p "$probes" "$mnt" \
		-- sh "$job/job.sh" turns 2>"$out/agent" ||
		die "the recording failed: $(sed '/^Recording /d; s/^seekscope: //' "$out/agent" | tail -n 1)"
}

if [ $# = 0 ]; then
	main
	exit
fi
home=$SEEKSCOPE_HOME mnt=$SEEKSCOPE_HOME/mnt device=$SEEKSCOPE_DEVICE run=${2:-}
if [ "$1" = turns ]; then take_turns; else run_phase "$3"; fi
