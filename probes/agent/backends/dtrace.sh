# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# FreeBSD's DTrace.

dtrace_max_rate=50000

dtrace_check() {
	if ! have dtrace; then
		echo "dtrace is not installed${NEWLINE}Install it (with a packaged base: pkg install FreeBSD-dtrace)"
		return 1
	fi
	if [ "$(sysctl -n security.jail.jailed 2>/dev/null)" = 1 ]; then
		echo "DTrace cannot trace the kernel from a jail${NEWLINE}Record on the jail's host"
		return 1
	fi
	if [ "$(sysctl -n kern.features.kdtrace_hooks 2>/dev/null)" != 1 ]; then
		echo "the kernel has no DTrace hooks${NEWLINE}Boot GENERIC, or build it with options KDTRACE_HOOKS"
		return 1
	fi
	dtrace -V | sed 's/^dtrace: Sun D/dtrace/'
}

dtrace_run() {
	_program=$work/run/${1##*/}
	{
		cat "$1"
		printf 'BEGIN, profile:::tick-250ms { printf("alive\\t%s\\n"); }\n' "$probe"
	} >"$_program"
	shift
	# D reads C escapes in its string parameters.
	for _parameter; do
		escape "$_parameter"
		set -- "$@" "$escaped"
		shift
	done
	exec dtrace -s "$_program" "$@"
}
