# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Linux: what the name and NFS probes ask for in their `needs:` lines.

# need_functions NAME...: fail unless the kernel can trace each. Also sets $traceable to those of
# $file's functions that it can, as the kernel's list takes seconds to read.
need_functions() {
	_wanted=$(sed -n 's/^k[a-z]*:\([a-z]*:\)\{0,1\}\([a-z_]*\)$/\2/p' "$file")
	_list=/sys/kernel/tracing/available_filter_functions
	traceable=$(exec_traced grep -Fx -e "$_wanted" $_list 2>/dev/null)
	if [ $? -gt 1 ]; then
		echo "function probes are not allowed here"
		return 1
	fi
	traceable=$(echo "$traceable" | tr '\n' ' ')
	for _function; do
		if ! among "$_function" "$traceable"; then
			echo "the kernel cannot trace its function $_function"
			return 1
		fi
	done
}

# drop_unless_traceable NAME KEY...: compilers inline and rename functions. If NAME is gone, cut its
# probe and that probe's maps out of $file, and say that the KEYs are not recorded.
drop_unless_traceable() {
	! among "$1" "$traceable" || return 0
	_function=$1 _probe_text="/^k[a-z:]*:$1\$/,/^}/"
	shift
	_maps=$(sed -n "${_probe_text}p" "$file" | grep -o '@[a-z_]*' | sort -u)
	for _map in $_maps; do
		sed -i "/($_map);/d" "$file"
	done
	sed -i "${_probe_text}d" "$file"
	for _key; do
		echo "// lacks: $_key the kernel cannot trace its function $_function"
	done >>"$file"
}

# Set $nfs_client to 1 more than the number of the mount's RPC client, or to 0 if that is unknown.
find_nfs_client() {
	nfs_client=0
	if _link=$(readlink "/sys/fs/nfs/$device_number/nfs_client"); then
		nfs_client=$((${_link##*clnt-} + 1))
	elif grep -aE ' - nfs4? ' /proc/self/mountinfo | cut -d ' ' -f 3 | grep -qvx "$device_number"; then
		warn "This kernel does not say which mount an NFS call is for, so the calls of the other \
NFS mounts are included."
	fi
}
