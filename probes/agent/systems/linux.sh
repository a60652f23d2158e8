# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Linux: the mount, the disks below it and the file system's geometry, from /proc and /sys.

linux_describe() {
	backends="bcc bpftrace" disk_bytes=0 disk_names='' block_directory=''
	have bcc_check || backends=bpftrace
	linux_mount
	# shellcheck disable=SC2046
	set -- $(stat -f -c '%S %b %a' "$path")
	block_bytes=$1 fs_bytes=$(($1 * $2))
	fact filesystem.free $(($1 * $3))
	case $fs_type in
	ext[234]) linux_device && ext_geometry ;;
	xfs) linux_device && xfs_geometry ;;
	btrfs) btrfs_devices ;;
	*) linux_device ;;
	esac
	fact filesystem.size "$fs_bytes"
	fact filesystem.block_bytes "$block_bytes"
	fact settings.vm.vfs_cache_pressure "$(cat /proc/sys/vm/vfs_cache_pressure 2>/dev/null)"
}

# mountinfo writes some bytes as \NNN. The dot keeps a last newline, and is for the caller to remove.
unescape_mount() {
	printf '%b.' "$(printf %s "$1" | sed 's/\\/\\0/g')"
}

linux_mount() {
	[ -r "$path" ] || die "cannot read $path: Permission denied" "Run it with sudo or doas."
	_id=$(sed -n 's/^mnt_id:[^0-9]*//p' /proc/self/fdinfo/0 <"$path")
	_line=$(grep -a "^$_id " /proc/self/mountinfo) ||
		die "cannot find the mount of $path in /proc/self/mountinfo" "Mount /proc, or leave the chroot."
	read -r _ _ device_number _ mount_point _options _ <<END
$_line
END
	read -r fs_type mount_source _more <<END
${_line#* - }
END
	dev=$((${device_number%:*} << 20 | ${device_number#*:}))
	mount_point=$(unescape_mount "$mount_point") mount_source=$(unescape_mount "$mount_source")
	mount_point=${mount_point%.} mount_source=${mount_source%.}
	fact filesystem.type "$fs_type"
	fact filesystem.mount_point "$mount_point"
	fact filesystem.device "$mount_source"
	fact filesystem.options "$_options${_more#r[ow]}"
}

linux_device() {
	[ -d "/sys/dev/block/$device_number" ] || return 1
	block_directory=$(readlink -f "/sys/dev/block/$device_number")
	add_disks "$block_directory"
	map_range "$block_directory" 0 "$(cat "$block_directory/size")" 0
}

disk_id() {
	IFS=: read -r _major _minor <"$1/dev"
	echo $((_major << 20 | _minor))
}

# Request events name whole disks only, so follow partitions, dm and md down from device $1.
add_disks() {
	[ ! -e "$1/partition" ] || set -- "${1%/*}"
	set -- "$1" "$1"/slaves/*
	if [ -e "$2" ]; then
		shift
		while [ $# -gt 0 ]; do
			add_disks "$(readlink -f "$1")"
			shift
		done
	elif ! among "${1##*/}" "$disk_names"; then
		_id=$(disk_id "$1") _bytes=$(($(cat "$1/size") * 512))
		disks=${disks:+$disks }$_id disk_names="$disk_names ${1##*/}"
		[ "$_bytes" -le "$disk_bytes" ] || disk_bytes=$_bytes
		[ -d "$1/mq" ] || no_requests="${1##*/} has no request queue of its own to trace"
		emit disk "$_id" "${1##*/}" "$_bytes" "$(disk_medium "$1")"
	fi
}

disk_medium() {
	case ${1##*/}:$(cat "$1/device/vendor" "$1/device/model" 2>/dev/null) in
	loop* | vd* | xvd* | nbd* | rbd* | *QEMU* | *VBOX* | *VMware* | *Virtual*) echo virtual ;;
	*) if [ "$(cat "$1/queue/rotational")" = 1 ]; then echo rotating; else echo flash; fi ;;
	esac
}

# map_range DEVICE START SECTORS OFFSET: the file system's sectors from OFFSET lie at START of DEVICE.
# Striped and mirrored devices give no segments.
map_range() (
	if [ -e "$1/partition" ]; then
		map_range "${1%/*}" $(($2 + $(cat "$1/start"))) "$3" "$4"
	elif [ -d "$1/dm" ]; then
		dmsetup table "$(cat "$1/dm/name")" 2>/dev/null |
			awk '$3 == "linear" { print $1, $2, $4, $5 } $3 == "crypt" { print $1, $2, $7, $8 }' |
			while read -r first count below start; do
				from=$((first > $2 ? first : $2))
				to=$((first + count < $2 + $3 ? first + count : $2 + $3))
				[ $from -ge $to ] || map_range "$(readlink -f "/sys/dev/block/$below")" \
					$((start + from - first)) $((to - from)) $(($4 + from - $2))
			done
	elif among "${1##*/}" "$disk_names"; then
		emit segment $(($4 * 512)) $(($3 * 512)) "$(disk_id "$1")" $(($2 * 512))
	fi
)

btrfs_devices() {
	_name=$(readlink -f "$mount_source")
	set -- /sys/fs/btrfs/*/devices/"${_name##*/}"
	[ -e "$1" ] || return 1
	_uuid=${1#/sys/fs/btrfs/}
	fsid=$((0x${_uuid%%-*}))
	for _member in "${1%/*}"/*; do
		add_disks "$(readlink -f "$_member")"
	done
}

# read_superblock DD_OPERAND...: set $superblock to its bytes in decimal. Only root can.
read_superblock() {
	_node=/dev/$(sed -n 's/^DEVNAME=//p' "$block_directory/uevent")
	superblock=$(dd if="$_node" count=1 "$@" 2>/dev/null | od -An -v -tu1 -N 256)
	[ -n "$superblock" ]
}

# little|big OFFSET: print the 32-bit number there.
little() {
	_offset=$1
	# shellcheck disable=SC2086
	set -- $superblock && shift "$_offset" && echo $(($1 | $2 << 8 | $3 << 16 | $4 << 24))
}

big() {
	_offset=$1
	# shellcheck disable=SC2086
	set -- $superblock && shift "$_offset" && echo $(($4 | $3 << 8 | $2 << 16 | $1 << 24))
}

# geometry GROUPS GROUP_BYTES INODES_PER_GROUP FIRST_INODE FIRST_OFFSET INODE_BYTES INODE_CHUNK_BYTES
geometry() {
	for _key in groups group_bytes inodes_per_group first_inode first_offset inode_bytes \
		inode_chunk_bytes; do
		fact "filesystem.geometry.$_key" "$1"
		shift
	done
}

ext_geometry() {
	cluster_bytes=$block_bytes
	# The mounted superblock is in the page cache, so this reads nothing from the disk.
	read_superblock bs=1024 skip=1 && [ $(($(little 56) & 0xffff)) = $((0xef53)) ] || return 0
	_features=
	for _each in has_journal:92:0x4 dir_index:92:0x20 extent:96:0x40 flex_bg:96:0x200 \
		large_dir:96:0x4000 inline_data:96:0x8000 dir_nlink:100:0x20 bigalloc:100:0x200; do
		_place=${_each#*:}
		[ $(($(little "${_place%:*}") & ${_place#*:})) = 0 ] || _features=$_features,${_each%%:*}
	done
	fact filesystem.features "${_features#,}"
	case $_features in *bigalloc*) cluster_bytes=$((1024 << $(little 28))) ;; esac
	_ahead=$(cat "/sys/fs/ext4/${block_directory##*/}/inode_readahead_blks" 2>/dev/null)
	_groups=$(($(little 0) / $(little 40))) _group_bytes=$(($(little 32) * block_bytes))
	geometry $_groups $_group_bytes "$(little 40)" 1 $(($(little 20) * block_bytes)) \
		$(($(little 88) & 0xffff)) $((${_ahead:-0} ? ${_ahead:-0} * block_bytes : block_bytes))
	# Only the low half of the block count was read; the count of groups gives the rest.
	fs_bytes=$(($(little 4) * block_bytes))
	while [ $fs_bytes -le $(((_groups - 1) * _group_bytes)) ]; do
		fs_bytes=$((fs_bytes + (block_bytes << 32)))
	done
}

served_by_ext4() {
	[ -d "/sys/fs/ext4/${block_directory##*/}" ] && return
	echo "the ext2 driver has no allocation tracepoints. Mount it with -t ext4"
	return 1
}

# Print inode size, groups, blocks per group and blocks. xfsprogs asks the kernel, with no disk read.
xfs_sizes() {
	xfs_spaceman -c info "$path" 2>/dev/null | sed -n \
		-e 's/.*isize=\([0-9]*\) *agcount=\([0-9]*\), *agsize=\([0-9]*\).*/\1 \2 \3/p' \
		-e 's/^data .*blocks=\([0-9]*\).*/\1/p' | grep . && return
	read_superblock bs=4096 iflag=direct && [ "$(big 0)" = $((0x58465342)) ] &&
		echo $(($(big 104) >> 16)) "$(big 88)" "$(big 84)" $(($(big 8) << 32 | $(big 12)))
}

xfs_geometry() {
	# shellcheck disable=SC2046
	set -- $(xfs_sizes)
	[ $# = 4 ] || return 0
	ag_blocks=$3 ag_bits=0 fs_bytes=$(($4 * block_bytes))
	while [ $((1 << ag_bits)) -lt "$ag_blocks" ]; do ag_bits=$((ag_bits + 1)); done
	geometry "$2" $(($3 * block_bytes)) $((block_bytes / $1 << ag_bits)) 0 0 "$1" $(($1 * 32))
}

linux_requests() {
	_total=0
	for _name in $disk_names; do
		read -r _reads _ _ _ _writes _ <"/sys/block/$_name/stat"
		_total=$((_total + _reads + _writes))
	done
	echo $_total
}

linux_now() {
	IFS='. ' read -r _whole _hundredths _ </proc/uptime
	echo $((_whole * 1000000000 + (1$_hundredths - 100) * 10000000))
}

# exec COMMAND with tracefs. If the host has not mounted it, only COMMAND sees it. Its namespace
# lets go of the other disks' mounts, which it would otherwise keep alive after an unmount.
exec_traced() {
	[ ! -d /sys/kernel/tracing/events ] || exec "$@"
	# shellcheck disable=SC2016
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
