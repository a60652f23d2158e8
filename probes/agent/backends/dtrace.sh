# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The DTrace back end, for FreeBSD. docs/line-protocol.md says what a back end defines.

# Print the requests a second up to which tracing each is cheap.
dtrace_max_rate() {
	echo 50000
}

# Print DTrace's version, or print the problem and its remedy and fail.
dtrace_check() {
	if ! has_command dtrace; then
		echo "dtrace is not installed"
		echo "Install it (with a packaged base: pkg install FreeBSD-dtrace)"
		return 1
	fi
	if [ "$(sysctl -n security.jail.jailed 2>/dev/null)" = 1 ]; then
		echo "DTrace cannot trace the kernel from a jail"
		echo "Record on the jail's host"
		return 1
	fi
	if [ "$(sysctl -n kern.features.kdtrace_hooks 2>/dev/null)" != 1 ]; then
		echo "the kernel has no DTrace hooks"
		echo "Boot GENERIC, or build it with options KDTRACE_HOOKS"
		return 1
	fi
	dtrace -V | sed 's/^dtrace: Sun D/dtrace/'
}

# dtrace_run PROBE FILE PARAMETER...: exec dtrace on a copy of FILE that also prints `alive`.
dtrace_run() {
	local program="$work/run/${2##*/}" parameter
	cat "$2" - >"$program" <<END
BEGIN, profile:::tick-$((1000 / HEARTBEATS_PER_SECOND))ms { printf("alive\\t$1\\n"); }
END
	shift 2
	# D reads C escapes in string parameters, so replace each with its escaped form.
	for parameter; do
		escape "$parameter"
		set -- "$@" "$escaped"
		shift
	done
	# dtrace would load it, but a second dtrace then starts before all the providers are there.
	kldload -n dtraceall 2>/dev/null
	exec dtrace -s "$program" "$@"
}
