# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Linux: the commands that probe files name in their `needs:` lines. One that fails prints why.

# need_functions NAME...: fail unless the kernel can trace each. Also set $traceable_functions for
# all of $candidate_file, so that the kernel's list, which takes seconds to read, is read once.
need_functions() {
	local list=/sys/kernel/tracing/available_filter_functions probed name
	probed=$(sed -n 's/^k[a-z]*:\([a-z]*:\)\{0,1\}\([a-z_]*\)$/\2/p' "$candidate_file")
	traceable_functions=$(exec_with_tracefs grep -Fx -e "$probed" "$list" 2>/dev/null)
	if [ $? -gt 1 ]; then # grep could not read the list.
		echo "function probes are not allowed here"
		return 1
	fi
	traceable_functions=$(echo "$traceable_functions" | tr '\n' ' ')
	for name; do
		if ! in_list "$name" "$traceable_functions"; then
			echo "the kernel cannot trace its function $name"
			return 1
		fi
	done
}

# drop_unless_traceable NAME KEY...: if a compiler has inlined or renamed the function NAME, edit
# $candidate_file to do without it, and add a `lacks:` line for each KEY. It follows need_functions.
drop_unless_traceable() {
	local name="$1" probe_lines="/^k[a-z:]*:$1\$/,/^}/" maps map key
	shift
	! in_list "$name" "$traceable_functions" || return 0
	# bpftrace refuses to print or clear a map that nothing fills, so those lines go with the probe.
	maps=$(sed -n "${probe_lines}p" "$candidate_file" | grep -o '@[a-z_]*' | sort -u)
	for map in $maps; do
		sed -i "/($map);/d" "$candidate_file"
	done
	sed -i "${probe_lines}d" "$candidate_file"
	for key; do
		echo "// lacks: $key the kernel cannot trace its function $name"
	done >>"$candidate_file"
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
