# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Linux: the disks below a file system. A DEVICE is a block device's directory in /sys.

# Set $device_directory, and write its `disk` and `segment` lines. Fail if there is no block device.
linux_describe_device() {
	[ -d "/sys/dev/block/$device_number" ] || return 1
	device_directory=$(readlink -f "/sys/dev/block/$device_number")
	add_disks_below "$device_directory"
	emit_segments "$device_directory" 0 "$(cat "$device_directory/size")" 0 ""
}

# add_disks_below DEVICE: add each whole disk below it, through partitions, dm and md. The kernel's
# request events name only whole disks. A dm device with a queue is a multipath one: its members
# are paths to a single disk.
add_disks_below() {
	local device="$1" member
	[ ! -e "$device/partition" ] || device=${device%/*}
	set -- "$device"/slaves/*
	if [ -e "$1" ] && [ ! -d "$device/mq" ]; then
		for member; do add_disks_below "$(readlink -f "$member")"; done
	else
		in_list "${device##*/}" "$disk_names" || add_disk "$device"
		emit_use "$(kernel_dev "$(cat "$device/dev")")"
	fi
}

# add_disk DEVICE: write its `disk` line, and add it to $disks, $queues and their like.
add_disk() {
	local name="${1##*/}" id bytes
	id=$(kernel_dev "$(cat "$1/dev")") bytes=$(($(cat "$1/size") * 512))
	disks=${disks:+$disks }$id disk_names="$disk_names $name"
	[ "$bytes" -le "$disk_bytes" ] || disk_bytes=$bytes
	emit disk "$id" "$name" "$bytes" "$(linux_medium "$1")"
	if [ -d "$1/mq" ]; then
		queues=${queues:+$queues }$id queue_names="$queue_names $name"
	elif ! add_nvme_paths "$name" "$id"; then
		why_no_requests="$name has no request queue of its own to trace"
		case $name in nvme*)
			why_no_requests="$why_no_requests${NEWLINE}Boot with nvme_core.multipath=N"
			;;
		esac
	fi
}

# add_nvme_paths NAME ID: add the queues of an NVMe disk that has native multipath, or fail. They
# belong to hidden disks, one for each controller, whose numbers only /proc/diskstats gives.
add_nvme_paths() {
	local major minor name found=''
	while read -r major minor name _; do
		case $name in "${1%n*}"c*n"${1##*n}") [ "$major" != 0 ] || continue ;; *) continue ;; esac
		queues=${queues:+$queues }$(kernel_dev "$major:$minor")=$2 queue_names="$queue_names $name"
		found=yes
	done </proc/diskstats
	[ -n "$found" ]
}

# add_other_device ROLE MAJOR:MINOR: add the disks below a further device of the file system, such as
# its journal. If they cannot be traced, say so, and go on with the others.
add_other_device() {
	local why_before="$why_no_requests"
	if [ -n "$2" ] && [ -d "/sys/dev/block/$2" ]; then
		add_disks_below "$(readlink -f "/sys/dev/block/$2")"
	else
		why_no_requests="its device cannot be found"
	fi
	[ "$why_no_requests" = "$why_before" ] || missing "io.$1" unavailable "$why_no_requests"
	why_no_requests=$why_before
}

# linux_medium DEVICE: print virtual, rotating or flash.
linux_medium() {
	case ${1##*/}:$(cat "$1/device/vendor" "$1/device/model" 2>/dev/null) in
	loop* | vd* | xvd* | nbd* | rbd* | *QEMU* | *VBOX* | *VMware* | *Virtual*) echo virtual ;;
	*) if [ "$(cat "$1/queue/rotational")" = 1 ]; then echo rotating; else echo flash; fi ;;
	esac
}
