# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The part of job.sh that checks a side's health. A fault is a line in out/faults, and a check that
# cannot be made is one in out/unchecked. bench/health.py reads those, and the kernel's log.
# shellcheck disable=SC2154 # job.sh and side.sh set them.

# new_kernel_messages FILE: print those that are not in FILE, an earlier output of dmesg.
new_kernel_messages() {
	dmesg 2>/dev/null | awk 'FILENAME == ARGV[1] { seen[$0]++; next } seen[$0]-- <= 0' "$1" -
}

note_kernel_log() {
	dmesg >"$job/kernel-log" 2>/dev/null || echo "the kernel's log cannot be read" >>"$out/unchecked"
}

# Its first line is the device's name, as other file systems write to that log too.
save_kernel_log() {
	{ echo "${device##*/}" && new_kernel_messages "$job/kernel-log"; } >"$out/kernel-log"
}

# explained COMMAND...: run a mount. If it fails, put the kernel's reason in place of mount's guess.
explained() {
	dmesg >"$job/before-mount" 2>/dev/null || :
	"$@" >"$job/mount-log" 2>&1 && return
	new_kernel_messages "$job/before-mount" | sed 's/^\[[^]]*\] //' |
		grep -Ei "^($fs|$driver): |[( ]${device##*/}[):]" | uniq | grep . || cat "$job/mount-log"
	return 1
}

# fsck_ffs -n exits with 0 whatever it finds.
check_ufs() {
	fsck_ffs -fn "$device" | awk '/\? no$/ { print last; found = 1; exit }
		NF && !/^UNEXPECTED/ { last = $0 } END { exit found }'
}

check_pool() {
	import_pool && zpool scrub -w "${home##*/}" || return
	state=$(zpool status -x "${home##*/}")
	export_pool
	echo "$state"
	case $state in *healthy) ;; *) return 1 ;; esac
}

# check_structure PHASE: run fsck, which changes nothing, on the unmounted file system.
check_structure() {
	status=0
	check_filesystem >"$log" 2>&1 </dev/null || status=$?
	case $status in
	0) ;;
	127) echo "fsck for $fs is not installed" >>"$out/unchecked" ;;
	*)
		# The first lines, less the banners, name the damage.
		grep -Ev '^(e2fsck|Pass|Phase|Opening|Checking|UUID|\[[0-9]| *-|$)' "$log" | head -n 2 >"$log.head"
		mv "$log.head" "$log"
		echo "fsck failed after $1: $(complaint)" >>"$out/faults"
		;;
	esac
}

# check_contents PHASE: read back what it wrote. The mount is read-only, so no access time changes.
check_contents() {
	[ "$1" = "${phases##* }" ] || check_structure "$1"
	must mount "" explained mount_read_only
	if [ "$system" = Linux ]; then digest=md5sum; else digest="md5 -r"; fi
	# shellcheck disable=SC2086 # $digest is a command with its flag.
	cut -d ' ' -f 2 "$job/run/sums/$1" | (cd "$mnt" && xargs $digest 2>/dev/null) | awk -v phase="$1" '
		FILENAME == "-" { found[$2] = $1; next }
		found[$2] != $1 && !wrong++ { first = $2 }
		END { if (wrong) print "wrong contents after " phase ": " wrong " of " FNR " files, such as " first }
	' - "$job/run/sums/$1" >>"$out/faults"
	unmount_scratch
}
