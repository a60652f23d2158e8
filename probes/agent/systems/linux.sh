# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Linux: the mount, the disks below it and the file system's geometry, from /proc and /sys.
# docs/line-protocol.md says what a system defines. A DEVICE is a block device's directory in /sys.

# Write the facts about the file system that holds $path, and set the variables that describe it.
linux_describe() {
	backends="bcc bpftrace"
	linux_describe_mount
	# shellcheck disable=SC2046 # The block size, the blocks, and the blocks that are available.
	set -- $(stat -f -c '%S %b %a' "$path")
	block_bytes=$1 fs_bytes=$(($1 * $2))
	fact filesystem.free $(($1 * $3))
	case $fs_type in
	ext[234]) linux_describe_device && ext_describe ;;
	xfs) linux_describe_device && xfs_describe ;;
	btrfs) btrfs_describe ;;
	nfs*) is_nfs=yes ;;
	*) linux_describe_device ;;
	esac
	fact filesystem.size "$fs_bytes"
	fact filesystem.block_bytes "$block_bytes"
	fact settings.vm.vfs_cache_pressure "$(cat /proc/sys/vm/vfs_cache_pressure 2>/dev/null)"
}

# unescape_mountinfo FIELD: print it with each \NNN decoded, and then a dot for the caller to
# remove. The dot keeps $(...) from stripping a final newline.
unescape_mountinfo() {
	printf '%b.' "$(printf %s "$1" | sed 's/\\/\\0/g')"
}

# kernel_dev MAJOR:MINOR: print the device's number as the kernel's tracepoints give it.
kernel_dev() {
	echo $((${1%:*} << 20 | ${1#*:}))
}

# Set $fs_type, $mount_point, $mount_source, $device_number and $dev, and write the mount's facts.
linux_describe_mount() {
	local mount_id line mount_options superblock_options
	[ -r "$path" ] || die "cannot read $path: Permission denied" "Run it with sudo or doas."
	# The kernel gives the mount of an open file, so no paths need comparing.
	mount_id=$(sed -n 's/^mnt_id:[^0-9]*//p' /proc/self/fdinfo/0 <"$path")
	line=$(grep -a "^$mount_id " /proc/self/mountinfo) ||
		die "cannot find the mount of $path in /proc/self/mountinfo" "Mount /proc, or leave the chroot."
	read -r _ _ device_number _ mount_point mount_options _ <<END
$line
END
	read -r fs_type mount_source superblock_options <<END
${line#* - }
END
	dev=$(kernel_dev "$device_number")
	mount_point=$(unescape_mountinfo "$mount_point") mount_source=$(unescape_mountinfo "$mount_source")
	mount_point=${mount_point%.} mount_source=${mount_source%.}
	fact filesystem.type "$fs_type"
	fact filesystem.mount_point "$mount_point"
	fact filesystem.device "$mount_source"
	fact filesystem.options "$mount_options${superblock_options#r[ow]}"
}

# Set $device_directory, and write its `disk` and `segment` lines. Fail if there is no block device.
linux_describe_device() {
	[ -d "/sys/dev/block/$device_number" ] || return 1
	device_directory=$(readlink -f "/sys/dev/block/$device_number")
	add_disks_below "$device_directory"
	emit_segments "$device_directory" 0 "$(cat "$device_directory/size")" 0
}

# add_disks_below DEVICE: add each whole disk below it, through partitions, dm and md. The kernel's
# request events name only whole disks.
add_disks_below() {
	local device="$1" member
	[ ! -e "$device/partition" ] || device=${device%/*}
	set -- "$device"/slaves/*
	if [ -e "$1" ]; then
		for member; do add_disks_below "$(readlink -f "$member")"; done
	elif ! in_list "${device##*/}" "$disk_names"; then
		add_disk "$device"
	fi
}

# add_disk DEVICE: write its `disk` line, and add it to $disks, $disk_names and $disk_bytes.
add_disk() {
	local name="${1##*/}" id bytes
	id=$(kernel_dev "$(cat "$1/dev")") bytes=$(($(cat "$1/size") * 512))
	disks=${disks:+$disks }$id disk_names="$disk_names $name"
	[ "$bytes" -le "$disk_bytes" ] || disk_bytes=$bytes
	[ -d "$1/mq" ] || why_no_requests="$name has no request queue of its own to trace"
	emit disk "$id" "$name" "$bytes" "$(linux_medium "$1")"
}

# linux_medium DEVICE: print virtual, rotating or flash.
linux_medium() {
	case ${1##*/}:$(cat "$1/device/vendor" "$1/device/model" 2>/dev/null) in
	loop* | vd* | xvd* | nbd* | rbd* | *QEMU* | *VBOX* | *VMware* | *Virtual*) echo virtual ;;
	*) if [ "$(cat "$1/queue/rotational")" = 1 ]; then echo rotating; else echo flash; fi ;;
	esac
}

# dm_targets DEVICE: print START SECTORS MAJOR:MINOR START_THERE for each linear or encrypted range
# of a device-mapper device. Striped and mirrored ranges have no single place, and are left out.
dm_targets() {
	dmsetup table "$(cat "$1/dm/name")" 2>/dev/null |
		awk '$3 == "linear" { print $1, $2, $4, $5 } $3 == "crypt" { print $1, $2, $7, $8 }'
}

# emit_segments DEVICE START SECTORS FS_START: write where on whole disks a range of DEVICE lies.
# The range begins at START of DEVICE and at FS_START of the file system. All are in sectors.
emit_segments() {
	local device="$1" start="$2" sectors="$3" fs_start="$4" end=$(($2 + $3))
	local first count below below_start from to
	if [ -e "$device/partition" ]; then
		emit_segments "${device%/*}" $((start + $(cat "$device/start"))) "$sectors" "$fs_start"
	elif [ -d "$device/dm" ]; then
		dm_targets "$device" | while read -r first count below below_start; do
			# Follow the part of the range that lies in this target.
			from=$((first > start ? first : start))
			to=$((first + count < end ? first + count : end))
			[ "$from" -ge "$to" ] || emit_segments "$(readlink -f "/sys/dev/block/$below")" \
				$((below_start + from - first)) $((to - from)) $((fs_start + from - start))
		done
	elif in_list "${device##*/}" "$disk_names"; then
		emit segment $((fs_start * 512)) $((sectors * 512)) "$(kernel_dev "$(cat "$device/dev")")" \
			$((start * 512))
	fi
}

# Add the disks of every member device, and set $fsid to the first 32 bits of the UUID.
btrfs_describe() {
	local node uuid member
	node=$(readlink -f "$mount_source")
	set -- /sys/fs/btrfs/*/devices/"${node##*/}"
	[ -e "$1" ] || return 1
	uuid=${1#/sys/fs/btrfs/}
	fsid=$((0x${uuid%%-*}))
	for member in "${1%/*}"/*; do
		add_disks_below "$(readlink -f "$member")"
	done
}

# read_superblock DD_OPERAND...: set $superblock, or fail if the user may not read the device.
read_superblock() {
	local node
	node=/dev/$(sed -n 's/^DEVNAME=//p' "$device_directory/uevent")
	superblock=$(dd if="$node" count=1 "$@" 2>/dev/null | od -An -v -tu1 -N 256)
	[ -n "$superblock" ]
}

# Print the ext features that seekscope uses, separated by commas.
ext_features() {
	local name field bit features=''
	while read -r name field bit; do
		[ $(($(ext_field "$field") & bit)) = 0 ] || features=$features,$name
	done <<END
has_journal feature_compat 0x4
dir_index feature_compat 0x20
extent feature_incompat 0x40
flex_bg feature_incompat 0x200
large_dir feature_incompat 0x4000
inline_data feature_incompat 0x8000
dir_nlink feature_ro_compat 0x20
bigalloc feature_ro_compat 0x200
END
	echo "${features#,}"
}

# Write the features and geometry of ext2, ext3 or ext4, and set $cluster_bytes and $fs_bytes.
ext_describe() {
	local features readahead
	cluster_bytes=$block_bytes
	# A mounted superblock is in the page cache, so this reads nothing from the disk.
	read_superblock bs=1024 skip=1 && [ "$(ext_field magic)" = $((0xef53)) ] || return 0
	features=$(ext_features)
	fact filesystem.features "$features"
	case $features in *bigalloc*) cluster_bytes=$((1024 << $(ext_field log_cluster_size))) ;; esac
	# To read one inode, the driver reads this many blocks of the inode table.
	readahead=$(cat "/sys/fs/ext4/${device_directory##*/}/inode_readahead_blks" 2>/dev/null)
	[ "${readahead:-0}" != 0 ] || readahead=1
	emit_ext_geometry "$(ext_field inode_size)" $((readahead * block_bytes))
}

# Print XFS's inode size, groups, blocks per group and blocks. xfs_spaceman is tried first, as it
# asks the kernel and reads nothing from the disk.
xfs_sizes() {
	xfs_spaceman -c info "$path" 2>/dev/null | sed -n \
		-e 's/.*isize=\([0-9]*\) *agcount=\([0-9]*\), *agsize=\([0-9]*\).*/\1 \2 \3/p' \
		-e 's/^data .*blocks=\([0-9]*\).*/\1/p' | grep . && return
	# The magic number "XFSB", then sb_inodesize, sb_agcount, sb_agblocks and sb_dblocks.
	read_superblock bs=4096 iflag=direct && [ "$(big_endian 0)" = $((0x58465342)) ] &&
		echo $(($(big_endian 104) >> 16)) "$(big_endian 88)" "$(big_endian 84)" \
			$(($(big_endian 8) << 32 | $(big_endian 12)))
}

# Write the geometry of XFS, and set $ag_blocks, $ag_bits and $fs_bytes.
xfs_describe() {
	local inode_bytes groups
	# shellcheck disable=SC2046 # One argument for each size.
	set -- $(xfs_sizes)
	[ $# = 4 ] || return 0
	inode_bytes=$1 groups=$2 ag_blocks=$3 fs_bytes=$(($4 * block_bytes))
	# XFS numbers blocks and inodes as if each group had 2^ag_bits blocks.
	ag_bits=0
	while [ $((1 << ag_bits)) -lt "$ag_blocks" ]; do ag_bits=$((ag_bits + 1)); done
	emit_geometry "$groups" $((ag_blocks * block_bytes)) $((block_bytes / inode_bytes << ag_bits)) \
		0 0 "$inode_bytes" $((inode_bytes * 32))
}

# Print how many reads and writes $disks have served since boot.
linux_requests() {
	local name reads writes total=0
	for name in $disk_names; do
		read -r reads _ _ _ writes _ <"/sys/block/$name/stat"
		total=$((total + reads + writes))
	done
	echo "$total"
}

# Print CLOCK_BOOTTIME in nanoseconds, to a hundredth of a second.
linux_now() {
	local seconds hundredths
	IFS='. ' read -r seconds hundredths _ </proc/uptime
	# The leading 1 keeps a number such as 08 from being read as octal.
	echo $((seconds * 1000000000 + (1$hundredths - 100) * 10000000))
}

# exec_with_tracefs COMMAND...: exec it. If the host has not mounted tracefs, mount it in a mount
# namespace for COMMAND alone. That namespace would keep other file systems alive after a workload
# unmounts them, so it detaches all disk and NFS mounts but those that a tracer may need.
exec_with_tracefs() {
	[ ! -d /sys/kernel/tracing/events ] || exec "$@"
	# shellcheck disable=SC2016 # The inner shell expands these.
	exec unshare -m sh -c '
		mount -t tracefs tracefs /sys/kernel/tracing || exit
		program=$(command -v bpftrace)
		grep -E "^/dev/|^[^ ]+ [^ ]+ nfs4? " /proc/self/mounts | sort -r -k 2 |
			while read -r _ point _; do
				point=$(printf %b "$(printf %s "$point" | sed "s/\\\\/&0/g")")
				case $point in / | /usr* | /lib* | /boot | /tmp | /var | /opt | /nix* | /snap*) continue ;; esac
				case $program in "$point"/*) continue ;; esac
				umount -n -l -c -i "$point" 2>/dev/null
			done
		exec "$@"' sh "$@"
}
