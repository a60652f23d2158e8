# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# ZFS, on either system: the dataset's properties, and the pool's devices. docs/zfs.md has the layout
# of its offsets.

# Write the facts about the dataset $mount_source and its pool, and set $pool and $objset.
zfs_describe() {
	local name value
	pool=${mount_source%%[/@]*}
	if ! objset=$(zfs get -Hp -o value objsetid "$mount_source" 2>/dev/null); then
		why_untraceable="the zfs command cannot describe${NEWLINE}Install it, or run this outside the jail."
		return
	fi
	zfs get -Hp -o property,value objsetid,recordsize,compression,encryption,usedbysnapshots \
		"$mount_source" | while read -r name value; do fact "settings.zfs.$name" "$value"; done
	zpool get -Hp -o property,value capacity,fragmentation,size "$pool" |
		while read -r name value; do fact "settings.zfs.pool.$name" "$value"; done
	zfs list -Hpr -t filesystem,volume -o objsetid,name "$pool" | head -n 1000 |
		while read -r value name; do fact "settings.zfs.dataset.$value" "$name"; done
	fact settings.zfs.last_snapshot_txg "$(zfs_snapshot_groups 2>/dev/null | sort -n | tail -n 1)"
	! zfs --help 2>&1 | grep -q '^.rewrite ' || fact settings.zfs.rewrite yes
	block_bytes=$(zfs get -Hp -o value recordsize "$mount_source")
	zfs_describe_vdevs
	[ -n "$disks" ] || why_untraceable="has a pool that lies on files${NEWLINE}Record their file system."
}

# Print the transaction group of each snapshot that holds blocks of the dataset. A clone's origin does.
zfs_snapshot_groups() {
	local origin
	zfs list -Hp -d 1 -t snapshot -o createtxg "$mount_source"
	zfs get -Hp -o value origin "$mount_source" | grep -vx -- - | while read -r origin; do
		zfs get -Hp -o value createtxg "$origin"
	done
}

# Print CLASS KIND DEVICE... for each top-level vdev. A device that is missing reads "-", and one
# that is being replaced stands for itself and its successor.
zfs_vdevs() {
	zpool status -LP "$pool" | awk '
		function flush() { if (vdev) print class, vdev; vdev = "" }
		/^errors:/ { exit }
		!/^\t/ || !in_config { in_config = in_config || $1 == "NAME"; next }
		{ match($0, /^\t */); depth = (RLENGTH - 1) / 2; device = $1 ~ /^\// ? $1 : "-" }
		depth == 0 { flush(); class = class ? $1 : "data"; next }
		$1 ~ /^(replacing|spare)-/ { if (depth == 1) { flush(); vdev = "disk" }; nested = depth; taken = 0; next }
		nested && depth > nested { if (!taken++) vdev = vdev " " device; next }
		{ nested = 0 }
		depth == 1 { flush(); vdev = $1 ~ /^(mirror|raidz|draid|indirect)/ ? $1 : "disk " device }
		depth > 1 { vdev = vdev " " device }
		END { flush() }'
}

# zfs_label DEVICE: print the ID, ashift and size of its top-level vdev. That takes root, and fails
# for a raidz that has been expanded, whose blocks no longer lie by one rule.
zfs_label() {
	zdb -l "$1" 2>/dev/null | awk '
		/raidz_expand/ { expanded = 1 }
		$1 ~ /^(id|ashift|asize):$/ && !($1 in first) { first[$1] = $2 }
		END { if (expanded || first["asize:"] == "") exit 1; print first["id:"], first["ashift:"], first["asize:"] }'
}

# Add the disks of every vdev. If the places of all of them are known, write their `array` lines.
zfs_describe_vdevs() {
	local class kind devices device label arrays='' is_mapped=yes id bits bytes layout
	while read -r class kind devices; do
		[ "$class" != spares ] || continue
		label='' layout=mirror
		case $kind in raidz*) layout=stripe ;; disk | mirror*) ;; *) is_mapped='' ;; esac
		set --
		for device in $devices; do
			if [ -b "$device" ] || [ -c "$device" ]; then
				"${system}_add_member" "$device" "member:${device##*/}" </dev/null
				[ -n "$label" ] || [ "$class" = cache ] || label=$(zfs_label "$device")
			elif [ "$layout" = mirror ]; then
				continue
			fi
			set -- "$@" "member:${device##*/}" 4194304 # Two labels and a boot block come first.
		done
		[ "$class" != cache ] || continue
		[ -n "$label" ] || is_mapped=''
		read -r id bits bytes <<END
${label:-0 9 0}
END
		arrays="$arrays$((id << 50)) $bytes $layout $((1 << bits)) $*$NEWLINE"
		[ "$id" != 0 ] || fact filesystem.fragment_bytes "${label:+$((1 << bits))}"
	done <<END
$(zfs_vdevs)
END
	# shellcheck disable=SC2086 # One argument for each word.
	[ -z "$is_mapped" ] || printf %s "$arrays" | while read -r layout; do emit array "" $layout; done
}

# Print a mount point for each pool: that of its first dataset that is mounted.
zfs_mount_points() {
	! has_command zfs || zfs mount 2>/dev/null | awk '
		{ pool = $1; sub(/[\/@].*/, "", pool); point = substr($0, index($0, " /") + 1) }
		!(pool in points) { order[++count] = pool }
		!(pool in points) || length(point) < length(points[pool]) { points[pool] = point }
		END { for (i = 1; i <= count; i++) print points[order[i]] }'
}
