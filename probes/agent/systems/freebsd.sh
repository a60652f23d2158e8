# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# FreeBSD: the mount, the disks below it and the file system's geometry, from the base system.

freebsd_describe() {
	backends=dtrace disk_bytes=0
	freebsd_mount
	block_bytes=$(stat -f %k "$mount_point")
	# shellcheck disable=SC2046
	set -- $(df -Pk "$path" | sed -En '2s/.* ([0-9]+) +-?[0-9]+ +(-?[0-9]+) +-?[0-9]+% .*/\1 \2/p')
	fs_bytes=$((${1:-0} * 1024))
	fact filesystem.free $((${2:-0} > 0 ? ${2:-0} * 1024 : 0))
	fact filesystem.block_bytes "$block_bytes"
	case $fs_type in
	ufs) geom_disks && ufs_geometry ;;
	ext2fs) geom_disks && ext2fs_geometry ;;
	msdosfs | cd9660) geom_disks ;;
	esac
	fact filesystem.size "$fs_bytes"
	for _name in kern.maxvnodes vfs.cache.param.sizefactor vfs.cache.param.negfactor \
		vfs.ufs.dirhash_maxmem vfs.ufs.dirhash_mem vfs.read_max vfs.ffs.doreallocblks; do
		fact "settings.$_name" "$(sysctl -n $_name 2>/dev/null)"
	done
}

# mount(8) escapes nothing, so its line is found by the names that df gives for PATH.
freebsd_mount() {
	_usage=$(df -PT "$path" 2>/dev/null | sed 1d | grep .) ||
		die "cannot find the mount of $path" "Run it with sudo or doas."
	mount_point=/${_usage#*%*  /}
	_line=$(mount | MOUNT=" on $mount_point (" awk 'index($0, ENVIRON["MOUNT"]) { last = $0 }
		END { print last }')
	mount_source=${_line%%" on $mount_point ("*} _options=${_line##*" on $mount_point ("}
	# Phrases such as "NFS exported" are no options, and would spoil a command made from them.
	_options=$(echo "${_options%)}" | sed 's/, /,/g; s/journaled soft/soft/; s/,[^,]* [^,]*//g')
	fs_type=${_options%%,*}
	[ "$fs_type" != nfs ] || _options=$_options,$(nfs_options)
	fact filesystem.type "$fs_type"
	fact filesystem.mount_point "$mount_point"
	fact filesystem.device "$mount_source"
	_options=${_options#"$fs_type"}
	fact filesystem.options "${_options#,}"
}

nfs_options() {
	nfsstat -m 2>/dev/null | MOUNT="$mount_source on $mount_point" awk '
		found { print; exit }
		{ found = $0 == ENVIRON["MOUNT"] }'
}

# Print DISK BYTES START LENGTH for each disk below provider $1. START is where the provider
# begins on the disk, or - where a layer between them stripes, joins or journals.
geom_paths() {
	sysctl -n kern.geom.conftxt | awk -v wanted="$1" '
		$1 == 0 { disk = $3; bytes = $4; start[0] = 0 }
		$1 > 0 {
			start[$1] = $2 ~ /^(PART|LABEL|ELI|MIRROR|MULTIPATH)$/ ? start[$1 - 1] : "-"
			for (i = 6; i < NF && $2 == "PART" && start[$1] != "-"; i++)
				if ($i == "o") start[$1] += $(i + 1)
		}
		$3 == wanted && !seen[disk]++ {
			print disk, bytes, (start[$1] == "-" ? "-" : sprintf("%.0f", start[$1])), $4
		}'
}

geom_disks() {
	while read -r _disk _bytes _start _length && [ -n "$_disk" ]; do
		disks=${disks:+$disks }$_disk
		[ "$_bytes" -le "$disk_bytes" ] || disk_bytes=$_bytes
		emit disk "$_disk" "$_disk" "$_bytes" "$(geom_medium "$_disk")"
		[ "$_start" = - ] || emit segment 0 "$_length" "$_disk" "$_start"
	done <<END
$(geom_paths "${mount_source#/dev/}")
END
	# For summary mode: the least power of two that covers the disks in 256 bins of sectors.
	bin_shift=0
	while [ $((256 * 512 << bin_shift)) -lt "$disk_bytes" ]; do bin_shift=$((bin_shift + 1)); done
}

geom_medium() {
	case $1 in md[0-9]* | vtbd* | xbd*) echo virtual && return ;; esac
	sysctl -n kern.geom.confxml | awk -F '[<>]' -v disk="$1" '
		$2 == "name" { mine = $3 == disk }
		mine && $2 == "rotationrate" { rate = $3 }
		mine && $2 == "descr" && $3 ~ /QEMU|VBOX|VMware|Virtual|BHYVE/ { virtual = 1 }
		END { print (virtual ? "virtual" : rate == "0" ? "flash" : rate + 0 ? "rotating" : "unknown") }'
}

# It takes the right to read the device.
ufs_geometry() {
	# shellcheck disable=SC2046
	set -- $(dumpfs "$mount_source" 2>/dev/null | awk '
		/^$/ { exit }
		/^flags/ { for (i = 2; i <= NF; i++) features = features "," $i }
		/^magic/ { version = /UFS1/ ? 1 : 2 }
		{ for (i = 1; i < NF; i++) if (!($i in v)) v[$i] = $(i + 1) }
		END {
			if (v["ipg"])
				print v["ncg"], v["fpg"], v["ipg"], v["size"], v["fsize"], version,
					"ufs" version features, v["avgfilesize"], v["avgfpdir"], v["maxbpg"], v["minfree"] + 0
		}')
	[ $# = 11 ] || return 0
	geometry "$1" $(($2 * $5)) "$3" 0 0 $((128 * $6)) "$block_bytes"
	fs_bytes=$(($4 * $5))
	fact filesystem.fragment_bytes "$5"
	fact filesystem.features "${7%,none}"
	shift 7
	for _name in avgfilesize avgfpdir maxbpg minfree; do
		fact "settings.$_name" "$1"
		shift
	done
}

ext2fs_geometry() {
	superblock=$(dd if="$mount_source" bs=4096 count=1 2>/dev/null | od -An -v -tu1 -j 1024 -N 256)
	[ -n "$superblock" ] || return 0
	geometry $(($(little 0) / $(little 40))) $(($(little 32) * block_bytes)) "$(little 40)" 1 \
		$(($(little 20) * block_bytes)) $(($(little 76) ? $(little 88) & 0xffff : 128)) "$block_bytes"
	fs_bytes=$(($(little 4) * block_bytes))
}

freebsd_requests() {
	# shellcheck disable=SC2086
	iostat -Ixd $disks | awk 'NR > 2 { total += $2 + $3 } END { printf "%.0f\n", total }'
}

# DTrace's clock counts from no time that a shell can read, so its distance from the wall clock is
# measured once. The wall clock lags by up to a tick, which makes the least distance the true one.
freebsd_now() {
	[ -s "$work/run/clock" ] || dtrace -qn '
		BEGIN { began = timestamp; }
		tick-997 { @lead = min((int64_t)timestamp - walltimestamp); }
		tick-997 /timestamp - began > 30000000/ { exit(0); }
		END { printa("%@d\n", @lead); }' >"$work/run/clock" 2>/dev/null
	read -r _lead <"$work/run/clock" || return 0
	# Before 14.1 date(1) has no %N, but a new pipe has the time.
	_wall=$(: | stat -f %.9Fc)
	echo $((${_wall%.*}${_wall#*.} + _lead))
}
