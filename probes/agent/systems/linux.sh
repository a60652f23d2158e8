# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Linux: the mount and the file system's geometry, from /proc and /sys. docs/line-protocol.md says
# what a system defines.

# Write the facts about the file system that holds $path, and set the variables that describe it.
linux_describe() {
	backends="bcc bpftrace"
	linux_describe_mount
	# shellcheck disable=SC2046 # The block size, the blocks, and the blocks that are available.
	set -- $(stat -f -c '%S %b %a' "$real_path")
	block_bytes=$1 fs_bytes=$(($1 * $2))
	fact filesystem.free $(($1 * $3))
	case $fs_type in
	ext[234]) linux_describe_device && ext_describe ;;
	xfs) linux_describe_device && xfs_describe && xfs_add_other_devices ;;
	btrfs) btrfs_describe ;;
	zfs) zfs_describe ;;
	nfs*) is_nfs=yes ;;
	*) linux_describe_device ;;
	esac
	fact filesystem.size "$fs_bytes"
	fact filesystem.block_bytes "$block_bytes"
	fact settings.vm.vfs_cache_pressure "$(cat /proc/sys/vm/vfs_cache_pressure 2>/dev/null)"
}

# Print a mount point of each file system that lies on a block device, the root first. Images of
# packages and of CDs are left out.
linux_mount_points() {
	local point
	awk '{ for (i = 7; $i != "-"; i++); }
		$(i + 2) ~ /^\/dev\// && $(i + 1) !~ /^(squashfs|erofs|iso9660)$/ && $5 !~ /\\012/ {
			print length($4), length($5), $3, $5
		}' /proc/self/mountinfo | sort -n -k 1,1 -k 2,2 | awk '!seen[$3]++ { print $2, $4 }' |
		sort -n | while read -r _ point; do
		point=$(unescape_mountinfo "$point")
		printf '%s\n' "${point%.}"
	done
	zfs_mount_points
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

# mount_of PATH: print its line of /proc/self/mountinfo.
mount_of() {
	local mount_id
	# The kernel gives the mount of an open file, so no paths need comparing.
	mount_id=$(sed -n 's/^mnt_id:[^0-9]*//p' /proc/self/fdinfo/0 <"$1")
	grep -a "^$mount_id " /proc/self/mountinfo
}

# mount_option NAME: print its first value among $superblock_options, and then a dot.
mount_option() {
	unescape_mountinfo "$(printf '%s\n' "$superblock_options" | tr , '\n' | sed -n "s/^$1=//p" | head -n 1)"
}

# Set $real_path to the layer of an overlay that takes its writes, or to its top layer if none does.
follow_overlay() {
	local layer
	layer=$(mount_option upperdir)
	[ "$layer" != . ] || layer=$(mount_option 'lowerdir+\{0,1\}' | sed 's/\([^\\]\):.*/\1./')
	layer=$(printf %s "$layer" | sed 's/\\\(.\)/\1/g') # overlayfs escapes its separators too.
	real_path=${layer%.}
	case $real_path in /*) [ -d "$real_path" ] && [ "$(mount_of "$real_path")" != "$1" ] && return ;; esac
	die "$path lies on an overlay, whose layer $real_path cannot be found from here" \
		"Name a directory on the file system of that layer. For a container, record on its host."
}

# warn_of_other_layers OPTIONS: warn if a lower layer of an overlay lies on another file system.
warn_of_other_layers() {
	local own layer
	own=$(stat -c %d "$real_path")
	printf '%s\n' "$1" | tr , '\n' | sed -n 's/^lowerdir+\{0,1\}=//p' | tr : '\n' | while read -r layer; do
		layer=$(unescape_mountinfo "$layer" | sed 's/\\\(.\)/\1/g')
		[ "$layer" != . ] || continue
		[ "$(stat -Lc %d "${layer%.}" 2>/dev/null)" != "$own" ] || continue
		warn approximate "The overlay's layer ${layer%.} may lie on another file system. Only that \
of $real_path is recorded. To see the reads of that layer, record it too."
		break
	done
}

# Set $real_path, $fs_type, $mount_point, $mount_source, $superblock_options, $device_number and
# $dev, and write the mount's facts.
linux_describe_mount() {
	local line mount_options root
	real_path=$path
	while :; do
		[ -r "$real_path" ] || die "cannot read $real_path: Permission denied" "Run it with sudo or doas."
		line=$(mount_of "$real_path") || die "cannot find the mount of $path in /proc/self/mountinfo" \
			"Mount /proc, or leave the chroot."
		read -r _ _ device_number root mount_point mount_options _ <<END
$line
END
		read -r fs_type mount_source superblock_options <<END
${line#* - }
END
		if [ "$fs_type" != overlay ] || [ "$action" = describe ]; then break; fi
		follow_overlay "$line"
		warn_of_other_layers "$superblock_options"
	done
	dev=$(kernel_dev "$device_number")
	mounts="$mounts $dev $root $mount_point"
	mount_point=$(unescape_mountinfo "$mount_point") mount_source=$(unescape_mountinfo "$mount_source")
	mount_point=${mount_point%.} mount_source=${mount_source%.}
	fact filesystem.type "$fs_type"
	fact filesystem.mount_point "$mount_point"
	fact filesystem.device "$mount_source"
	fact filesystem.options "$mount_options${superblock_options#r[ow]}"
}

# Add the disks of every member device and its place on them, and set $fsid to the first 32 bits of the UUID.
btrfs_describe() {
	local node uuid member
	node=$(readlink -f "$mount_source")
	set -- /sys/fs/btrfs/*/devices/"${node##*/}"
	[ -e "$1" ] || return 1
	uuid=${1#/sys/fs/btrfs/}
	fsid=$((0x${uuid%%-*}))
	for member in "${1%/*}"/*; do
		add_volume "$(readlink -f "$member")" "member:$(cat "$member/dev")"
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
fast_commit feature_compat 0x400
extent feature_incompat 0x40
flex_bg feature_incompat 0x200
large_dir feature_incompat 0x4000
inline_data feature_incompat 0x8000
dir_nlink feature_ro_compat 0x20
bigalloc feature_ro_compat 0x200
END
	echo "${features#,}"
}

# Add the disks of an external journal.
ext_add_journal() {
	local number
	number=$(ext_field journal_dev) # As in st_rdev.
	[ "$number" = 0 ] ||
		add_other_device journal "$((number >> 8 & 0xfff)):$((number & 0xff | number >> 12 & 0xfff00))"
}

# Write the features and geometry of ext2, ext3 or ext4, and set $cluster_bytes and $fs_bytes.
ext_describe() {
	local features readahead
	cluster_bytes=$block_bytes
	# A mounted superblock is in the page cache, so this reads nothing from the disk.
	read_superblock bs=1024 skip=1 && [ "$(ext_field magic)" = $((0xef53)) ] || return 0
	features=$(ext_features)
	ext_add_journal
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
	xfs_spaceman -c info "$real_path" 2>/dev/null | sed -n \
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

# Add the disks of an external log and of a realtime section.
xfs_add_other_devices() {
	local option node
	for option in logdev rtdev; do
		node=$(mount_option "$option")
		[ "$node" != . ] || continue
		add_other_device "$option" "$(stat -Lc '0x%t 0x%T' "${node%.}" 2>/dev/null | xargs -r printf %d:%d)"
		[ "$option" != rtdev ] || missing alloc.realtime unavailable \
			"the blocks of realtime files are not traced, and their requests get no file names"
	done
}

# Print how many reads and writes $disks have served since boot.
linux_requests() {
	local name reads writes total=0
	for name in $queue_names; do
		read -r reads _ _ _ writes _ <"/sys/block/$name/stat"
		total=$((total + reads + writes))
	done
	echo "$total"
}

# Print how many CPUs the host could have.
possible_cpus() {
	echo $(($(sed 's/.*[-,]//' /sys/devices/system/cpu/possible) + 1))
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
		grep -E "^/dev/|^[^ ]+ [^ ]+ (nfs4?|zfs) " /proc/self/mounts | sort -r -k 2 |
			while read -r _ point _; do
				point=$(printf %b "$(printf %s "$point" | sed "s/\\\\/&0/g")")
				case $point in / | /usr* | /lib* | /boot | /tmp | /var | /opt | /nix* | /snap*) continue ;; esac
				case $program in "$point"/*) continue ;; esac
				umount -n -l -c -i "$point" 2>/dev/null
			done
		exec "$@"' sh "$@"
}
