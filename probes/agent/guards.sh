# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The helper processes that keep a recording from hurting the host or outliving whoever started it.

# Ask every process of the agent to finish.
request_stop() {
	: >"$work/run/stop"
}

# Succeed if a stop has been requested.
stop_requested() {
	[ -e "$work/run/stop" ]
}

# in_background COMMAND...: start it without the lifeline, stdin or stdout, and set $!. This takes
# `exec`: with a plain redirection the shell would keep a copy of the lifeline to restore.
in_background() {
	{
		exec 9>&- </dev/null >/dev/null
		"$@"
	} &
}

# start_helper FUNCTION: run it in the background until it returns or the agent exits, and set $!.
start_helper() {
	in_background run_helper "$1"
	echo $! >"$work/run/$1.helper"
}

# run_helper FUNCTION: run it, then remove its pid file, so that a reused pid is never killed.
run_helper() {
	"$1"
	rm -f "$work/run/$1.helper"
}

# signal_all SIGNAL PID_FILE...: send SIGNAL to each of those processes that still runs.
signal_all() {
	local signal="$1" file pid
	shift
	for file; do
		{ read -r pid <"$file" && kill -s "$signal" "$pid"; } 2>/dev/null
	done
}

# Succeed if a job that started a tracer is not yet done.
any_job_runs() {
	local file
	for file in "$work"/run/*.pid "$work"/run/*.ready; do
		[ ! -e "$file" ] || [ -e "${file%.*}.done" ] || return 0
	done
	return 1
}

# Wait until stdin, the lifeline, is closed. Then end the helpers and the tracers, and remove $work.
clean_up_at_exit() {
	trap '' HUP INT PIPE TERM
	read -r _ || :
	request_stop
	signal_all KILL "$work"/run/*.helper
	kill_all_tracers
	# A job that is still ending may add a file.
	rm -rf "$work" 2>/dev/null || { sleep 1 && rm -rf "$work"; }
}

# Create $work, and start the process that cleans up. That process reads a FIFO, the lifeline, which
# only the main shell holds open. So it wakes when the main shell ends, even by kill -9.
make_work_directory() {
	local parent
	# /dev/shm is in memory, so the agent's own files add nothing to the trace.
	for parent in /dev/shm /tmp; do
		work=$(mktemp -d "$parent/seekscope.XXXXXXXX" 2>/dev/null) && break
	done
	[ -n "$work" ] || die "cannot make a directory in /tmp" "Free some space there."
	mkdir "$work/run"
	mkfifo "$work/run/lifeline"
	clean_up_at_exit <"$work/run/lifeline" >/dev/null &
	cleaner_pid=$!
	exec 9>"$work/run/lifeline"
	trap 'exec 9>&-; wait "$cleaner_pid"; unlock_spool' EXIT
	trap request_stop HUP INT PIPE TERM
}

# A helper: note each line from the recorder, which sends one a second on descriptor 5. Request a
# stop when it closes the connection.
listen_to_recorder() {
	exec <&5 5<&- 3>&- 2>/dev/null
	while read -r _; do
		: >"$work/run/heard"
	done
	request_stop
}

# A helper: write a `tick` line each second. Readers count the ticks between a tracer's lines to see
# whether it is frozen.
emit_ticks() {
	trap '' HUP PIPE TERM
	exec 2>/dev/null
	until stop_requested; do
		emit tick "" # Readers recognise a tag by the tab after it.
		sleep 1 3>&-
	done
}

# If the recorder has been silent for too long, end the tracers, warn and fail. They come first, as
# any write to the spool may now block. Call it once a second.
check_recorder() {
	silent_seconds=$((silent_seconds + 1))
	! rm "$work/run/heard" 2>/dev/null || silent_seconds=0
	[ "$silent_seconds" -ge "$SILENCE_LIMIT" ] || return 0
	: >"$work/run/abandoned"
	request_stop
	kill_all_tracers
	warn stopped-early "The recording stopped, as nothing was heard from the recorder for \
$SILENCE_LIMIT s."
	return 1
}

# Warn and fail if the spool is too large, or its disk too full.
check_spool_limits() {
	if [ "$max_bytes" != 0 ] && [ $(($(wc -c <"$spool"))) -ge "$max_bytes" ]; then
		warn stopped-early "The recording stopped early, as the spool reached its limit of \
$max_bytes bytes."
	elif [ $(($(df -Pk "$spool" | awk 'END { print $4 }') * 1024)) -le "$min_free" ]; then
		warn stopped-early "The recording stopped early, to keep $min_free bytes free on the \
spool's disk."
	else
		return 0
	fi
	return 1
}

# Sleep for a second. Fail early if a stop is requested.
sleep_unless_stopped() {
	for _ in 1 2 3 4 5; do
		! stop_requested || return 1
		sleep 0.2 2>/dev/null 3>&-
	done
	return 0
}

# Write a `lost` line for the requests that the kernel has kept from the io probe since the last
# call, if its back end cannot do so itself.
report_skipped_requests() {
	local job="$work/run/io" pid backend total now last_pid='' last_total since
	{ read -r pid <"$job.pid" && read -r backend <"$job.ready"; } 2>/dev/null || return 0
	has_command "${backend}_skipped" || return 0
	total=$("${backend}_skipped" "$pid") now=$("${system}_now")
	[ -n "$total" ] || return 0
	[ ! -e "$job.skipped" ] || read -r last_pid last_total since <"$job.skipped"
	[ "$last_pid" = "$pid" ] || last_total=0 since=$((now - 1000000000))
	[ "$total" -le "$last_total" ] || emit lost "$since" "$now" io $((total - last_total))
	echo "$pid $total $now" >"$job.skipped"
}

# A helper: check the limits each second. End the recording when one is reached, a stop is
# requested, or no tracer is left.
guard() {
	local seconds=0 began by_date ended
	trap '' HUP PIPE TERM
	began=$(date +%s)
	while ! all_jobs_done && sleep_unless_stopped; do
		# Both the count of rounds and the date less its rounding are lower bounds on the time that
		# has passed. The second is the higher on a busy host, where a round takes over a second.
		seconds=$((seconds + 1)) by_date=$(($(date +%s) - began - 1))
		[ "$by_date" -le "$seconds" ] || seconds=$by_date
		[ "$duration" = 0 ] || [ "$seconds" -lt "$duration" ] || break
		if [ -n "$controlled" ]; then check_recorder || break; else check_spool_limits || break; fi
		[ "$mode" = full ] || stop_busy_tracers
		report_skipped_requests
	done
	request_stop
	report_skipped_requests
	ended=$("${system}_now") # A tracer may take long to print what it has already seen.
	stop_all_tracers
	emit end "$ended"
}
