# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# What keeps a recording from hurting the host, and from outliving whoever started it.

# Seconds of silence from the recorder after which its connection counts as dead.
SILENCE_LIMIT=60

any_job_runs() {
	for _file in "$work"/run/*.pid "$work"/run/*.ready; do
		[ ! -e "$_file" ] || [ -e "${_file%.*}.done" ] || return 0
	done
	return 1
}

# Only the agent's main shell holds the lifeline (descriptor 9) open, so this also runs after kill -9.
clean_up_at_exit() {
	trap '' HUP INT PIPE TERM
	read -r _ || :
	: >"$work/run/stop"
	for _file in "$work"/run/*.helper; do
		{ read -r _pid <"$_file" && kill -s KILL "$_pid"; } 2>/dev/null
	done
	signal_tracers TERM
	_polls=0
	while any_job_runs && [ $_polls -lt 60 ]; do
		_polls=$((_polls + 1))
		sleep 0.05
	done
	signal_tracers KILL
	# A job that is still ending may add a file.
	rm -rf "$work" 2>/dev/null || { sleep 1 && rm -rf "$work"; }
}

# Only exec really closes the lifeline: a redirected function keeps a copy to restore.
in_background() {
	{
		exec 9>&- </dev/null >/dev/null
		"$@"
	} &
}

make_work_directory() {
	# Memory comes first, so that the agent's own files add nothing to the trace.
	for _parent in /dev/shm /tmp; do
		work=$(mktemp -d "$_parent/seekscope.XXXXXXXX" 2>/dev/null) && break
	done
	[ -n "$work" ] || die "cannot make a directory in /tmp" "Free some space there."
	mkdir "$work/run"
	mkfifo "$work/run/lifeline"
	clean_up_at_exit <"$work/run/lifeline" >/dev/null &
	cleaner=$!
	exec 9>"$work/run/lifeline"
	trap 'exec 9>&-; wait "$cleaner"' EXIT
	trap ': >"$work/run/stop"' HUP INT PIPE TERM
}

# The recorder sends a line each second, and closes the connection to end the recording.
listen() {
	exec <&5 5<&- 3>&- 2>/dev/null
	while read -r _; do
		: >"$work/run/heard"
	done
	: >"$work/run/stop"
	rm -f "$work/run/listen.helper"
}

# The reader of the spool counts these to see that a tracer has fallen silent.
tick() {
	until [ -e "$work/run/stop" ]; do
		emit tick ""
		sleep 1 2>/dev/null 3>&-
	done
	rm -f "$work/run/tick.helper"
}

guard_recorder() {
	silence=$((${silence:-0} + 1))
	! rm "$work/run/heard" 2>/dev/null || silence=0
	[ "$silence" -ge $SILENCE_LIMIT ] || return 0
	warn stopped-early "The recording stopped, as nothing was heard from the recorder for $SILENCE_LIMIT s."
	return 1
}

guard_spool() {
	if [ "$max_bytes" != 0 ] && [ $(($(wc -c <"$spool"))) -ge "$max_bytes" ]; then
		warn stopped-early "The recording stopped early, as the spool reached its limit of $max_bytes bytes."
	elif [ $(($(df -Pk "$spool" | awk 'END { print $4 }') * 1024)) -le "$min_free" ]; then
		warn stopped-early "The recording stopped early, to keep $min_free bytes free on the spool's disk."
	else
		return 0
	fi
	return 1
}

# Check the limits each second. End the recording when one is reached, or when asked to stop.
guard() {
	trap '' HUP PIPE TERM
	_seconds=0 _first=$(date +%s)
	total_io=
	until jobs_done; do
		for _ in 1 2 3 4 5; do
			[ ! -e "$work/run/stop" ] || break 2
			sleep 0.2 2>/dev/null 3>&-
		done
		_seconds=$((_seconds + 1))
		# On a busy host a round takes over a second, but the date is right only to a second.
		[ $(($(date +%s) - _first - 1)) -le $_seconds ] || _seconds=$(($(date +%s) - _first - 1))
		[ "$duration" = 0 ] || [ $_seconds -lt "$duration" ] || break
		if [ -n "$controlled" ]; then guard_recorder || break; else guard_spool || break; fi
		guard_rates
	done
	: >"$work/run/stop"
	end_tracers
	rm -f "$work/run/guard.helper"
}
