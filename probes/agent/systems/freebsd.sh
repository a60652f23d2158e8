# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# FreeBSD: the mount and the file system's geometry, from the base system.
# docs/line-protocol.md says what a system defines.

# Write the facts about the file system that holds $path, and set the variables that describe it.
freebsd_describe() {
	local name
	backends=dtrace
	freebsd_describe_mount
	block_bytes=$(stat -f %k "$mount_point")
	# shellcheck disable=SC2046 # Its size and its free space in KiB. The second may be negative.
	set -- $(df -Pk "$path" | sed -En '2s/.* ([0-9]+) +-?[0-9]+ +(-?[0-9]+) +-?[0-9]+% .*/\1 \2/p')
	fs_bytes=$((${1:-0} * 1024))
	fact filesystem.free $((${2:-0} > 0 ? ${2:-0} * 1024 : 0))
	case $fs_type in
	ufs) freebsd_add_member "$mount_source" "" && ufs_describe ;;
	ext2fs) freebsd_add_member "$mount_source" "" && ext2fs_describe ;;
	msdosfs | cd9660) freebsd_add_member "$mount_source" "" ;;
	zfs) zfs_describe ;;
	nfs*) is_nfs=yes ;;
	esac
	fact filesystem.size "$fs_bytes"
	fact filesystem.block_bytes "$block_bytes"
	for name in kern.maxvnodes vfs.cache.param.sizefactor vfs.cache.param.negfactor \
		vfs.ufs.dirhash_maxmem vfs.ufs.dirhash_mem vfs.read_max vfs.ffs.doreallocblks; do
		fact "settings.$name" "$(sysctl -n "$name" 2>/dev/null)"
	done
}

# Print the mount point of each file system that lies on a disk.
freebsd_mount_points() {
	df -P -t ufs,ext2fs,msdosfs | sed -n '1!s|^[^%]*%  */|/|p'
	zfs_mount_points
}

# Set $fs_type, $mount_point and $mount_source, and write them and the mount's options.
freebsd_describe_mount() {
	local entry options
	freebsd_find_mount "$path" || die "cannot find the mount of $path" "Run it with sudo or doas."
	# A description is for a scan, which must know of nullfs, as no block map passes through it.
	[ "$action" = describe ] || nullfs_follow
	case $fs_type in ufs | ext2fs | msdosfs | cd9660) geom_resolve_source ;; esac
	entry=$(freebsd_mount_entry)
	# Drop phrases such as "NFS exported". They are not options, and would spoil a remount command.
	options=$(echo "${entry##*" ("}" |
		sed 's/)$//; s/, /,/g; s/journaled soft/soft/; s/,[^,]* [^,]*//g')
	[ "$fs_type" != nfs ] || options=$options,$(nfs_mount_options)
	options=${options#"$fs_type"}
	fact filesystem.type "$fs_type"
	fact filesystem.mount_point "$mount_point"
	fact filesystem.device "$mount_source"
	fact filesystem.options "${options#,}"
}

# freebsd_find_mount PATH: set $fs_type, $mount_point and $mount_source to those of the mount that
# holds PATH, or fail. mount(8) escapes nothing, so df first finds the mount point.
freebsd_find_mount() {
	local usage entry
	usage=$(df -PT "$1" 2>/dev/null | sed 1d | grep .) || return
	mount_point=/${usage#*%*  /}
	entry=$(freebsd_mount_entry)
	entry=${entry#* }
	mount_source=${entry%" on $mount_point ("*} fs_type=${entry##*" ("}
	fs_type=${fs_type%%[,)]*}
}

# Print "NUMBER SOURCE on POINT (TYPE, OPTION...)" for the newest mount on $mount_point. Mounts are
# numbered in the order in which they were made.
freebsd_mount_entry() {
	mount | SEPARATOR=" on $mount_point (" awk '
		{ entry = entry $0 }
		!/\)$/ { entry = entry "\n"; next }
		index(entry, ENVIRON["SEPARATOR"]) { last = NR " " entry }
		{ entry = "" }
		END { print last }'
}

# Move $fs_type, $mount_point and $mount_source down to the file system below every layer of nullfs.
# If a layer cannot be followed, leave them at the top one and set $why_untraceable.
#
# The kernel tells only the path that the lower directory had when the layer was mounted. That path
# may lead elsewhere by now, so each step is checked.
nullfs_follow() {
	local upper_point upper_number lower entry problem='' remedy
	[ "$fs_type" = nullfs ] || return 0
	while [ "$fs_type" = nullfs ] && [ -z "$problem" ]; do
		entry=$(freebsd_mount_entry)
		upper_point=$mount_point upper_number=${entry%% *} lower=$mount_source
		if freebsd_find_mount "$(nearest_existing "$lower")" && entry=$(freebsd_mount_entry) &&
			[ "${entry%% *}" -ge "$upper_number" ] 2>/dev/null; then
			problem="shows $lower, now hidden by the mount on $mount_point"
			remedy="Unmount $mount_point, or name another directory of the hidden file system."
		elif ! nullfs_shows "$upper_point" "$lower"; then
			problem="shows a directory that cannot be found at $lower"
			remedy="Name that directory by its present path, or any other on its file system."
		fi
	done
	[ -n "$problem" ] || return 0
	[ "$(id -u)" = 0 ] || remedy="Run it with sudo or doas."
	[ "$(sysctl -n security.jail.jailed 2>/dev/null)" != 1 ] || remedy="Record on the jail's host."
	why_untraceable=$(printf %s "$problem" | tr '\n' '?')$NEWLINE$remedy
	freebsd_find_mount "$path"
}

# nearest_existing PATH: print PATH, or else the nearest directory above it that exists.
nearest_existing() {
	local place="$1"
	until [ -e "$place" ]; do place=$(dirname -- "$place"); done
	printf '%s\n' "$place"
}

# nullfs_shows POINT LOWER: succeed if the nullfs mount on POINT shows LOWER. It has a device number
# of its own, but passes on the inode's number, generation and birth time.
nullfs_shows() {
	local identities
	identities=$(stat -L -f '%i %v %.9FB' -- "$1" "$2" 2>/dev/null) &&
		[ "${identities%"$NEWLINE"*}" = "${identities#*"$NEWLINE"}" ]
}

# Set $mount_source to the device's own name. It may have been mounted through an alias, such as
# nvd0p1 for nda0p1, or through a link that has since changed. GEOM lists neither.
geom_resolve_source() {
	local device
	device=/dev/$(stat -f %Sd "$mount_point")
	[ ! -c "$device" ] || mount_source=$device
}

# Print the NFS options of the mount, which mount(8) leaves out.
nfs_mount_options() {
	nfsstat -m 2>/dev/null | MOUNT="$mount_source on $mount_point" awk '
		found { print; exit }
		{ found = $0 == ENVIRON["MOUNT"] }'
}

# Print these of the UFS superblock, or nothing if the user may not read the device: ncg, fpg, ipg,
# size, fsize, the UFS version, the features, avgfilesize, avgfpdir, maxbpg and minfree.
ufs_fields() {
	dumpfs "$mount_source" 2>/dev/null | awk '
		/^$/ { exit }
		/^flags/ { for (i = 2; i <= NF; i++) features = features "," $i }
		/^magic/ { version = /UFS1/ ? 1 : 2 }
		{ for (i = 1; i < NF; i++) if (!($i in fs)) fs[$i] = $(i + 1) }
		END {
			if (fs["ipg"])
				print fs["ncg"], fs["fpg"], fs["ipg"], fs["size"], fs["fsize"], version,
					"ufs" version features, fs["avgfilesize"], fs["avgfpdir"], fs["maxbpg"],
					fs["minfree"] + 0
		}'
}

# Write the geometry, features and tunables of UFS, and set $fs_bytes.
ufs_describe() {
	local groups fragments_per_group inodes_per_group fragments fragment_bytes version features name
	# shellcheck disable=SC2046 # One argument for each field.
	set -- $(ufs_fields)
	[ $# = 11 ] || return 0
	groups=$1 fragments_per_group=$2 inodes_per_group=$3 fragments=$4 fragment_bytes=$5 version=$6
	features=$7
	shift 7
	emit_geometry "$groups" $((fragments_per_group * fragment_bytes)) "$inodes_per_group" 0 0 \
		$((version == 1 ? 128 : 256)) "$block_bytes"
	fs_bytes=$((fragments * fragment_bytes))
	fact filesystem.fragment_bytes "$fragment_bytes"
	fact filesystem.features "${features%,none}"
	for name in avgfilesize avgfpdir maxbpg minfree; do
		fact "settings.$name" "$1"
		shift
	done
}

# Write the geometry of ext2fs and set $fs_bytes, if the user may read the device.
ext2fs_describe() {
	superblock=$(dd if="$mount_source" bs=4096 count=1 2>/dev/null | od -An -v -tu1 -j 1024 -N 256)
	[ -n "$superblock" ] || return 0
	emit_ext_geometry $(($(ext_field rev_level) ? $(ext_field inode_size) : 128)) "$block_bytes"
}

# Print how many reads and writes $disks have served since boot.
freebsd_requests() {
	# shellcheck disable=SC2086 # One argument for each disk.
	iostat -Ixd $disks | awk 'NR > 2 { total += $2 + $3 } END { printf "%.0f\n", total }'
}

# Print DTrace's `timestamp`, or nothing if DTrace cannot run. A shell cannot read that clock, so
# its offset from the wall clock is measured once, for 30 ms. DTrace's wall clock lags by up to a
# tick, so the least offset is the true one.
freebsd_now() {
	local offset wall_seconds
	[ -s "$work/run/clock" ] || dtrace -qn '
		BEGIN { began = timestamp; }
		tick-997 { @lead = min((int64_t)timestamp - walltimestamp); }
		tick-997 /timestamp - began > 30000000/ { exit(0); }
		END { printa("%@d\n", @lead); }' >"$work/run/clock" 2>/dev/null
	read -r offset <"$work/run/clock" || return 0
	# Before 14.1 date(1) has no %N, so take the change time of a new pipe.
	wall_seconds=$(: | stat -f %.9Fc)
	echo $((${wall_seconds%.*}${wall_seconds#*.} + offset))
}
