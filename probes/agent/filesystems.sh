# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Recording several file systems at once. One tracer follows the requests to all of their disks. The
# other probes record only the file system of $path.

# emit_use DISK: say that the file system being described lies on it, if there are several.
emit_use() {
	[ -z "$also" ] || emit uses "$1"
}

# traceable_device PATH: print the device of its file system, or fail if it has no disk to trace.
traceable_device() {
	(
		# shellcheck disable=SC2030 # Only this subshell is to see them.
		path=$1 disks='' disk_names='' why_no_requests=''
		"${system}_describe" 2>/dev/null 3>/dev/null
		[ -d "$path" ] && [ -n "$disks" ] && [ -z "$why_no_requests$why_untraceable" ] &&
			printf '%s\n' "${device_number:-$mount_source}"
	)
}

# Set $path and $also to the host's file systems that have disks to trace. Warn of the others.
# shellcheck disable=SC2031 # That is of traceable_device's own copy.
choose_all_filesystems() {
	local point
	while IFS= read -r point; do
		if [ -z "$point" ]; then
			continue
		elif ! traceable_device "$point" >/dev/null; then
			[ ! -d "$point" ] || warn left-out "A file system has no disk that can be traced: $point"
		elif [ -z "$path" ]; then
			path=$point
		else
			also=$also$point$NEWLINE
		fi
	done <<END
$("${system}_mount_points")
END
	[ -n "$path" ] || die "no file system of this host has a disk that can be traced" \
		"To record NFS, name a directory on it."
	: "${probes:=io}"
}

# Write the facts about each file system of $also, and add its disks to those that are traced.
describe_other_filesystems() {
	local first="$path" seen device
	seen=$NEWLINE$(traceable_device "$first")$NEWLINE
	while IFS= read -r path && [ -n "$path" ]; do
		check_path
		device=$(traceable_device "$path") ||
			die "$path has no disk that can be traced" "Record it by itself, to see why."
		case $seen in *"$NEWLINE$device$NEWLINE"*)
			die "$path lies on a file system that is named twice" "Give one PATH for each."
			;;
		esac
		seen=$seen$device$NEWLINE
		emit filesystem "$path"
		"${system}_describe" </dev/null
	done <<END
$also
END
	path=$first
	emit filesystem ""
}
