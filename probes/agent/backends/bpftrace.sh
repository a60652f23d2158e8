# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# bpftrace 0.17 and later.

bpftrace_max_rate=50000

bpftrace_check() {
	if ! have bpftrace; then
		echo "bpftrace is not installed. Install it (Debian: apt install bpftrace)"
		return 1
	fi
	bpftrace --version | sed 's/ v/ /'
}

# Print the tracepoints of file $1 that this kernel lacks.
missing_tracepoints() {
	# shellcheck disable=SC2016,SC2046 # The inner shell expands these, one word a tracepoint.
	(exec_traced sh -c 'for event; do [ -d "/sys/kernel/tracing/events/$event" ] || echo "$event"; done' \
		sh $(sed -n 's|^tracepoint:\([a-z0-9_]*\):\([a-z0-9_]*\),* *$|\1/\2|p' "$1"))
}

bpftrace_run() {
	_source=$1 _program=$work/run/${1##*/}
	shift
	_missing=$(missing_tracepoints "$_source" | tr / : | head -n 1)
	if [ -n "$_missing" ]; then
		echo "the kernel has no tracepoint $_missing" >&2
		exit 1
	fi
	_edit=
	if header "$_source" params | grep -q '^disks'; then
		_edit="s/args->dev == \$1/(args->dev == $(echo "$1" | sed 's/ / || args->dev == /g'))/g"
		shift
		set -- "${disks%% *}" "$@"
	fi
	{
		sed "$_edit" "$_source"
		# BEGIN would be too early: it runs before the other probes are attached.
		printf '%s\n' 'interval:ms:100 /!@ready/ { @ready = 1; printf("ready\t%llu\n", nsecs); }'
		# bpftrace refuses parameters after the last one that is used.
		[ $# = 0 ] || echo "interval:s:3600 /\$$# == -1/ { @ready = 1; }"
	} >"$_program"
	# Each setting has an old name and a new one.
	export BPFTRACE_MAP_KEYS_MAX=65536 BPFTRACE_MAX_MAP_KEYS=65536 BPFTRACE_PERF_RB_PAGES=1024
	exec_traced bpftrace -q -B line "$_program" "$@"
}
