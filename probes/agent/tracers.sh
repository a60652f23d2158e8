# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Running the tracers. Each probe has a job: a background process that tries the probe's files until
# one attaches, and copies that tracer's output to the spool. state.sh lists a job's files.

# Succeed if grep can write each line by itself, which tracers need to share the spool. It is much
# faster at that than the shell, but BusyBox's cannot.
has_line_buffered_grep() {
	echo test | grep -q --line-buffered test 2>/dev/null
}

# Copy stdin to the spool, with one write for each line.
copy_lines() {
	local line
	! has_line_buffered_grep || exec grep -a --line-buffered . >&3
	while IFS= read -r line; do
		[ -z "$line" ] || printf '%s\n' "$line" >&3
	done
}

# relay_output PROBE MODE BACKEND: copy a tracer's stdout to the spool. Its first line with a tab is
# a line of the protocol, and shows that it has attached. Anything before that is a message.
relay_output() {
	local job="$work/run/$1" line
	while IFS= read -r line; do
		case $line in
		*"$TAB"*)
			announce_probe "$1" "$2"
			printf '%s\n' "$line" >&3
			echo "$3" >"$job.ready"
			if has_command "${3}_relay"; then "${3}_relay" "$1"; else copy_lines; fi
			return
			;;
		*) printf '%s\n' "$line" >>"$job.errors" ;;
		esac
	done
}

# relay_errors PROBE: save a tracer's stderr. Once it has attached, copy that to the spool too, as
# it may report lost events.
relay_errors() {
	local job="$work/run/$1" line
	while IFS= read -r line; do
		printf '%s\n' "$line" >>"$job.errors"
		[ ! -e "$job.ready" ] || emit stderr "$1" "$line"
	done
}

# run_tracer PROBE BACKEND FILE: run FILE with its parameters, and save the tracer's pid and status.
run_tracer() {
	local probe="$1" backend="$2" file="$3" job="$work/run/$1" name
	set --
	for name in $(header_values "$file" params); do
		eval "set -- \"\$@\" \"\${$name-}\"" # Append the variable of that name.
	done
	(
		trap - HUP PIPE TERM
		"${backend}_run" "$probe" "$file" "$@"
	) &
	echo $! >"$job.pid"
	! stop_requested || kill $! # The stop may have come before there was a pid to signal.
	wait $! 2>/dev/null
	echo $? >"$job.status"
	rm -f "$job.pid"
}

# tracer_error PROBE: print the line of its tracer's messages that best says what went wrong: the
# first that names an error, or else the last. Blank lines and a compiler's ~~~^ marks are skipped.
tracer_error() {
	grep -av -e RLIMIT_MEMLOCK -e '^[ ~^]*$' "$work/run/$1.errors" | awk '
		!error && /ERROR|[Ee]rror|failed/ { error = $0 }
		{ last = $0 }
		END { print substr(error ? error : last ? last : "the tracer gave no reason", 1, 300) }' |
		sed "s|$work/[a-z]*/||g"
}

# trace_probe PROBE MODE: run the first candidate that attaches, until its tracer exits. If none
# does, set $skip_reason and fail. Also fail if the disks are too busy to start, or on a stop.
trace_probe() {
	local probe="$1" probe_mode="$2" job="$work/run/$1" candidate backend
	skip_reason=
	for candidate in $(list_candidates "$probe" "$probe_mode"); do
		! stop_requested || return 1
		check_candidate "$probe" "$candidate" || continue
		backend=$candidate_backend
		if [ "$probe $probe_mode" = "io full" ] && too_busy "$backend" "$initial_rate"; then
			mark_busy io "$backend" "$initial_rate"
			return 1
		fi
		: >"$job.errors"
		# Descriptor 4 carries the tracer's stdout past the pipe that takes its stderr.
		{
			run_tracer "$probe" "$backend" "$candidate_file" 2>&1 >&4 4>&- |
				relay_errors "$probe" >/dev/null 4>&-
		} 4>&1 | relay_output "$probe" "$probe_mode" "$backend"
		if [ -e "$job.ready" ]; then
			emit exit "$probe"
			return 0
		fi
		skip_reason=$(tracer_error "$probe")
	done
	skip_reason=$(why_unavailable "$probe" "$probe_mode")
	return 1
}

# children_cpu_seconds SCRATCH_FILE: print the user and system seconds of this shell's finished
# children. Redirect it to a file: in a pipe or in $(...) it would be a new shell, which has none.
children_cpu_seconds() {
	times >"$1"
	awk 'NR == 2 { split($0, t, /[ms] */); print t[1] * 60 + t[2], t[3] * 60 + t[4] }' "$1"
}

# warn_if_tracer_died PROBE: warn if its tracer failed, or exited without being told to.
warn_if_tracer_died() {
	local job="$work/run/$1" status
	stop_requested || sleep 1 # Ctrl-C may end a tracer before the main shell requests the stop.
	status=$(cat "$job.status")
	if [ -e "$work/run/abandoned" ]; then
		return
	elif [ "$status" = 0 ] && { stop_requested || [ -e "$job.busy" ]; }; then
		return
	fi
	[ "$status" -le 128 ] || status="$status (signal $((status - 128)))"
	warn probe-died "The $1 probe ended early, with status $status, so its figures are incomplete: \
$(tracer_error "$1")." "$1"
}

# run_job PROBE: trace it, write how that ended and what it cost, and mark the job as done.
run_job() {
	local probe="$1" job="$work/run/$1" failure=''
	# The job must outlive a signal to the whole process group, to pass on the tracer's last counts.
	trap '' HUP PIPE TERM
	trace_probe "$probe" "$(initial_mode "$probe")"
	[ ! -e "$job.busy" ] || fall_back "$probe"
	if [ -e "$job.ready" ]; then
		warn_if_tracer_died "$probe"
	else
		failure=$skip_reason
		missing "$probe" unavailable "$failure"
	fi
	children_cpu_seconds "$job.times" >"$job.cpu"
	fact tracer_cpu_seconds "$(awk '{ print $1 + $2 }' "$job.cpu")"
	printf '%s\n' "$failure" >"$job.done"
}

# Start a job for each probe, and wait until each has attached or failed. Narrow $probes to those
# that attached, or die with the first one's reason if none did.
start_jobs() {
	local probe job attached='' failure
	for probe in $probes; do
		in_background run_job "$probe"
	done
	for probe in $probes; do
		job=$work/run/$probe
		until [ -e "$job.ready" ] || [ -s "$job.done" ]; do
			! stop_requested || die "stopped before the probes had attached"
			sleep 0.05
		done
		[ ! -e "$job.ready" ] || attached=${attached:+$attached }$probe
	done
	if [ -z "$attached" ]; then
		probe=${probes%% *}
		failure=$(cat "$work/run/$probe.done")
		die "cannot record $probe: $(problem_in "$failure")" "$(remedy_in "$failure")"
	fi
	probes=$attached
}

# Succeed if the job of every probe is over.
all_jobs_done() {
	local probe
	for probe in $probes; do
		[ -s "$work/run/$probe.done" ] || return 1
	done
}

# stop_tracer PROBE: let its tracer print all that it has seen, then send it SIGTERM.
stop_tracer() {
	local job="$work/run/$1" pid backend
	{ read -r pid <"$job.pid"; } 2>/dev/null || return 0
	kill -s CONT "$pid" 2>/dev/null # A suspended tracer would never print its last events.
	if { read -r backend <"$job.ready"; } 2>/dev/null && has_command "${backend}_drain"; then
		"${backend}_drain" "$1" "$pid"
	fi
	kill "$pid" 2>/dev/null
}

# End all tracers within 3 s, without their last events.
kill_all_tracers() {
	local polls=0
	signal_all TERM "$work"/run/*.pid
	while any_job_runs && [ "$polls" -lt 60 ]; do
		polls=$((polls + 1))
		sleep 0.05
	done
	signal_all KILL "$work"/run/*.pid
}

# Stop all tracers at once, and wait for their jobs. bpftrace can miss a signal, so SIGTERM is sent
# again every 5 s. SIGKILL follows after 60 s, and the wait ends after 65 s.
stop_all_tracers() {
	local probe polls=1 polls_per_second=20
	# In a subshell, `wait` waits only for these.
	(
		for probe in $probes; do
			in_background stop_tracer "$probe"
		done
		wait
	)
	until all_jobs_done || [ "$polls" -gt $((65 * polls_per_second)) ]; do
		[ $((polls % (5 * polls_per_second))) != 0 ] || signal_all TERM "$work"/run/*.pid
		[ "$polls" != $((60 * polls_per_second)) ] || signal_all KILL "$work"/run/*.pid
		polls=$((polls + 1))
		sleep 0.05
	done
}
