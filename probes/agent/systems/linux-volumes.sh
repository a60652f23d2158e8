# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Linux: where a file system lies on its disks, through partitions, dm and md. A DEVICE is a block
# device's directory in /sys. Places are in sectors. An OWNER is a volume, or "" for the file system.

# block_device MAJOR:MINOR: print its DEVICE.
block_device() {
	readlink -f "/sys/dev/block/$1"
}

# add_volume DEVICE NAME: add the disks below it, and write where it lies as the volume NAME.
add_volume() {
	add_disks_below "$1"
	emit_segments "$1" 0 "$(cat "$1/size")" 0 "$2"
}

# linux_add_member NODE NAME: do the same for a device in /dev.
linux_add_member() {
	add_volume "$(block_device "$(stat -Lc '0x%t 0x%T' "$1" | xargs printf %d:%d)")" "$2"
}

# emit_segments DEVICE START SECTORS OWNER_START OWNER: write where a range of DEVICE lies. It begins
# at START of DEVICE, and at OWNER_START of OWNER.
emit_segments() {
	if [ -e "$1/partition" ]; then
		emit_segments "${1%/*}" $(($2 + $(cat "$1/start"))) "$3" "$4" "$5"
	elif [ -d "$1/dm" ] && [ ! -d "$1/mq" ]; then
		emit_dm_segments "$@"
	elif [ -d "$1/md" ]; then
		emit array "$5" $(($4 * 512)) $(($3 * 512)) mirror 0 "$5/${1##*/}+$4" $(($2 * 512))
		md_layout "$1" | emit_array "$5/${1##*/}+$4" "$(cat "$1/size")"
	elif in_list "${1##*/}" "$disk_names"; then
		emit segment $(($4 * 512)) $(($3 * 512)) "$(kernel_dev "$(cat "$1/dev")")" $(($2 * 512)) "$5"
	fi
}

# emit_dm_segments, with the same arguments: follow the part of the range that lies in each target.
emit_dm_segments() {
	local start="$2" end=$(($2 + $3)) owner_start="$4" owner="$5" first count kind rest from to at
	dmsetup table "$(cat "$1/dm/name")" 2>/dev/null | while read -r first count kind rest; do
		from=$((first > start ? first : start))
		to=$((first + count < end ? first + count : end))
		at=$((owner_start + from - start))
		[ "$from" -lt "$to" ] || continue
		# shellcheck disable=SC2086 # One argument for each word.
		set -- $rest
		case $kind in
		linear) emit_segments "$(block_device "$1")" $(($2 + from - first)) $((to - from)) $at "$owner" ;;
		crypt) emit_segments "$(block_device "$4")" $(($5 + from - first)) $((to - from)) $at "$owner" ;;
		*)
			emit array "$owner" $((at * 512)) $(((to - from) * 512)) mirror 0 "$owner/dm+$at" \
				$(((from - first) * 512))
			dm_layout "$kind" "$@" | emit_array "$owner/dm+$at" "$count"
			;;
		esac
	done
}

# emit_array OWNER SECTORS: write an `array` line, and the segments of its members. Its input is
# LAYOUT CHUNK and then MAJOR:MINOR START for each member, or nothing if the layout is unknown.
emit_array() {
	local owner="$1" sectors="$2" layout chunk members device start
	read -r layout chunk members || return 0
	set --
	while [ -n "$members" ]; do
		read -r device start members <<END
$members
END
		set -- "$@" "$owner/$#" $((start * 512))
		device=$(block_device "$device")
		emit_segments "$device" 0 "$(cat "$device/size")" 0 "$owner/$(($# - 2))"
	done
	emit array "$owner" 0 $((sectors * 512)) "$layout" $((chunk * 512)) "$@"
}

# dm_layout KIND ARGUMENT...: print the input of emit_array for a target of dmsetup's table.
dm_layout() {
	echo "$@" | awk '
		function members(from, step, start,  i, all) {
			for (i = from; i <= NF && $i ~ /:/; i += step) all = all " " $i " " (start == "" ? $(i + 1) : start)
			return all
		}
		$1 == "striped" { print "stripe", $3 members(4, 2) }
		$1 == "mirror" { print "mirror", 0 members($3 + 5, 2) }
		$1 == "raid" && !/ - -|delta_disks|raid10_format [fo]|raid10_copies [3-9]/ {
			start = 0
			for (i = 5; i < $3 + 4; i++) if ($i == "data_offset") start = $(i + 1)
			split("raid0 stripe raid1 mirror raid10 raid10 raid5_n raid4 raid5_ls raid5 raid6_ls raid6", names)
			for (i = 1; i in names; i += 2) if ($2 == names[i]) print names[i + 1], $4 members($3 + 6, 2, start)
		}'
}

# md_layout DEVICE: print the input of emit_array for an md array that is whole, and at rest.
md_layout() {
	local layout members='' slot=0 sizes='' member
	case $(cat "$1/md/level"):$(cat "$1/md/layout") in
	raid0:*) layout=stripe ;;
	raid1:*) layout=mirror ;;
	raid4:*) layout=raid4 ;;
	raid5:2) layout=raid5 ;;
	raid6:2) layout=raid6 ;;
	raid10:258) layout=raid10 ;;
	raid10:259) layout=raid10-3 ;;
	*) return ;;
	esac
	[ "$(cat "$1/md/reshape_position")" = none ] || return
	while [ "$slot" -lt "$(cat "$1/md/raid_disks")" ]; do
		member=$1/md/rd$slot slot=$((slot + 1))
		[ -e "$member" ] || [ "$layout" = mirror ] || return
		[ -e "$member" ] || continue
		members="$members $(cat "$member/block/dev") $(cat "$member/offset")"
		in_list "$(cat "$member/size")" "$sizes" || sizes="$sizes $(cat "$member/size")"
	done
	# A stripe over members of different sizes has zones, each with its own members.
	case $layout:${sizes# } in stripe:*" "*) return ;; esac
	echo "$layout $(($(cat "$1/md/chunk_size") / 512))$members"
}
