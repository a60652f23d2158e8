# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# FreeBSD: the disks below a GEOM provider, and where it lies on them. Places are in bytes. An OWNER
# is a volume, or "" for the file system.

# geom_disks_below PROVIDER: print DISK DISK_BYTES BASE START LENGTH for each disk below it. It begins
# at START of BASE, which is the disk, or the nearest stripe or concatenation, or else - if unknown.
geom_disks_below() {
	# Each line is DEPTH CLASS NAME BYTES..., depth first from each disk. A partition has "o OFFSET".
	sysctl -n kern.geom.conftxt | awk -v wanted="$1" '
		{ depth = $1; class = $2; name = $3; bytes = $4; base[depth] = name; start[depth] = 0 }
		depth == 0 { disk = name; disk_bytes = bytes }
		depth > 0 && class !~ /^(STRIPE|CONCAT)$/ {
			base[depth] = class ~ /^(PART|LABEL|ELI|MIRROR|MULTIPATH)$/ ? base[depth - 1] : "-"
			start[depth] = start[depth - 1]
			for (i = 6; i < NF && class == "PART"; i++) if ($i == "o") start[depth] += $(i + 1)
		}
		name == wanted && !seen[disk]++ {
			print disk, disk_bytes, base[depth], sprintf("%.0f", start[depth]), bytes
		}'
}

# freebsd_add_member DEVICE OWNER: write the `disk` lines below it, and where it lies on them. Set
# $disks, $disk_bytes and $bin_shift.
freebsd_add_member() {
	local disk bytes
	while read -r disk bytes _ && [ -n "$disk" ]; do
		if ! in_list "$disk" "$disks"; then
			disks=${disks:+$disks }$disk
			[ "$bytes" -le "$disk_bytes" ] || disk_bytes=$bytes
			emit disk "$disk" "$disk" "$bytes" "$(geom_medium "$disk")"
		fi
		emit_use "$disk"
	done <<END
$(geom_disks_below "${1#/dev/}")
END
	geom_emit_segments "${1#/dev/}" "$2"
	# Summary mode has 256 bins of 2^bin_shift sectors, which must cover the largest disk.
	bin_shift=0
	while [ $((256 * 512 << bin_shift)) -lt "$disk_bytes" ]; do bin_shift=$((bin_shift + 1)); done
}

# geom_emit_segments PROVIDER OWNER: write where each copy of it lies.
geom_emit_segments() {
	local base start length
	geom_disks_below "$1" | awk '$3 != "-" && !seen[$3]++ { print $3, $4, $5 }' |
		while read -r base start length; do
			case $base in
			stripe/* | concat/*)
				emit array "$2" 0 "$length" mirror 0 "$2/$base" "$start"
				geom_emit_array "$base" "$2/$base" </dev/null
				;;
			*) emit segment 0 "$length" "$base" "$start" "$2" ;;
			esac
		done
}

# geom_emit_array PROVIDER OWNER: write the `array` lines of a stripe or a concatenation, and the
# segments of its members.
geom_emit_array() {
	local owner="$2" listing start length layout chunk members member
	listing=$(geom "${1%%/*}" list "${1#*/}") || return
	echo "$listing" | awk '
		/^Consumers:/ { in_members = 1 }
		$1 == "Stripesize:" && !chunk { chunk = $2 }
		$1 == "Mediasize:" && !bytes { bytes = $2 }
		in_members && $2 == "Name:" { name = $3 }
		in_members && $1 == "Number:" { members[$2] = name }
		in_members && $1 == "Start:" { start = $2 }
		in_members && $1 == "End:" { printf "%s %.0f mirror 0 %s\n", start, $2 - start, name }
		END { for (i = 0; i in members; i++) all = all " " members[i]; if (all) print 0, bytes, "stripe", chunk all }' |
		while read -r start length layout chunk members; do
			set --
			for member in $members; do
				set -- "$@" "$owner/$member" 0
				geom_emit_segments "$member" "$owner/$member" </dev/null
			done
			emit array "$owner" "$start" "$length" "$layout" "$chunk" "$@"
		done
}

# geom_medium DISK: print virtual, flash, rotating or unknown.
geom_medium() {
	case $1 in md[0-9]* | vtbd* | xbd*) echo virtual && return ;; esac
	sysctl -n kern.geom.confxml | awk -F '[<>]' -v disk="$1" '
		$2 == "name" { in_disk = $3 == disk }
		in_disk && $2 == "rotationrate" { rpm = $3 }
		in_disk && $2 == "descr" && $3 ~ /QEMU|VBOX|VMware|Virtual|BHYVE/ { virtual = 1 }
		END { print (virtual ? "virtual" : rpm == "0" ? "flash" : rpm + 0 ? "rotating" : "unknown") }'
}
