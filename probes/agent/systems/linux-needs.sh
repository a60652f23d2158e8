# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Linux: the commands that probe files name in their `needs:` lines. One that fails prints why.

# Print the functions through which the kernel asks this type of file system for a name. The first
# is always there.
lookup_function_names() {
	case $fs_type in
	ext*) if served_by_ext4 >/dev/null; then echo ext4_lookup; else echo ext2_lookup; fi ;;
	xfs) echo xfs_vn_lookup xfs_vn_ci_lookup ;;
	zfs) echo zpl_lookup ;;
	nfs*) echo nfs_lookup nfs_atomic_open nfs_atomic_open_v23 ;;
	*) echo "${fs_type}_lookup" ;;
	esac
}

# Set $lookup_functions and $traceable_functions, or fail if misses cannot be traced. The kernel's
# list takes seconds to read, so it is read once.
find_lookup_functions() {
	local list=/sys/kernel/tracing/available_filter_functions names pattern found name
	names=$(lookup_function_names)
	pattern="^($(echo "$names" | tr ' ' '|')|d_splice_alias|lookup_fast|handle_dots)( |\$)"
	if [ -z "$traceable_functions" ]; then
		found=$(exec_with_tracefs grep -E "$pattern" "$list" 2>/dev/null)
		if [ $? -gt 1 ]; then # grep could not read the list.
			echo "function probes are not allowed here"
			return 1
		fi
		traceable_functions=$(echo "$found" | cut -d ' ' -f 1 | tr '\n' ' ')
	fi
	for name in d_splice_alias "${names%% *}"; do
		if ! in_list "$name" "$traceable_functions"; then
			echo "the kernel cannot trace its function $name"
			return 1
		fi
	done
	lookup_functions=
	for name in $names; do
		! in_list "$name" "$traceable_functions" ||
			lookup_functions=${lookup_functions:+$lookup_functions }$name
	done
}

# probe_lookup_functions NAME: in $candidate_file, probe each of $lookup_functions in place of NAME.
probe_lookup_functions() {
	local kind each
	for kind in kprobe kretprobe; do
		each=$kind:$(echo "$lookup_functions" | sed "s/ /, $kind:/g")
		sed -i "s/^$kind:$1\$/$each/" "$candidate_file"
	done
}

# Set $directory_keys, which leaves room in a map for the directories that CPUs add at one moment.
set_directory_keys() {
	directory_keys=$(($(map_keys) * 9 / 10))
}

# why_not_probed FUNCTION: print why its probe would not attach or would miscount, or else fail.
why_not_probed() {
	if [ "$real_path" != "$path" ]; then
		echo "an overlay answers these itself, and only its layer is recorded"
	elif [ "$candidate_tier" != 1 ] || ! in_list "$1" "$traceable_functions"; then
		echo "the kernel's function $1 cannot be traced"
	else
		return 1
	fi
}

# drop_function NAME KEY...: if a compiler has inlined the function NAME, if the file is being tried
# again, or on an overlay, edit $candidate_file to do without its probe, and add a `lacks:` line for
# each KEY.
drop_function() {
	local probe_lines="/^\\(int \\)\\{0,1\\}k[a-z:_]*[:_]$1/,/^}/" why probe map key
	why=$(why_not_probed "$1") || return 0
	shift
	probe=$(sed -n "${probe_lines}p" "$candidate_file")
	[ -n "$probe" ] || return 0
	# bpftrace refuses to print or clear a map that nothing fills, so those lines go with the probe.
	for map in $(echo "$probe" | grep -o '@[a-z_]*' | sort -u); do
		sed -i "/($map);/d" "$candidate_file"
	done
	sed -i "${probe_lines}d" "$candidate_file"
	for key; do
		echo "// lacks: $key $why"
	done >>"$candidate_file"
}

# drop_if_absent GROUP:NAME: edit $candidate_file to do without that tracepoint if the kernel does.
drop_if_absent() {
	in_list "${1%:*}/${1#*:}" "$(missing_tracepoints "$candidate_file" | tr '\n' ' ')" || return 0
	sed -i "/^tracepoint:$1\$/,/^}/d" "$candidate_file"
}

# can_probe FUNCTION: fail unless the kernel allows a probe on it.
can_probe() {
	(exec_with_tracefs grep -qE "^$1( |\$)" /sys/kernel/tracing/available_filter_functions 2>/dev/null)
	case $? in
	0) return ;;
	1) echo "the kernel cannot trace its function $1" ;;
	*) echo "function probes are not allowed here" ;;
	esac
	return 1
}

# Fail unless the ext4 driver serves the mount.
served_by_ext4() {
	[ -d "/sys/fs/ext4/${device_directory##*/}" ] && return
	echo "the ext2 driver has no allocation tracepoints. Mount it with -t ext4"
	return 1
}

# Set $nfs_client to the number of the mount's RPC client plus 1. If the kernel does not give it,
# set 0, which matches every client, and warn if there are other NFS mounts.
find_nfs_client() {
	local link
	nfs_client=0
	if link=$(readlink "/sys/fs/nfs/$device_number/nfs_client"); then
		nfs_client=$((${link##*clnt-} + 1))
	elif grep -aE ' - nfs4? ' /proc/self/mountinfo | cut -d ' ' -f 3 | grep -qvx "$device_number"; then
		warn approximate "This kernel does not say which mount an NFS call is for, so the calls of \
the other NFS mounts are included." nfs
	fi
}
