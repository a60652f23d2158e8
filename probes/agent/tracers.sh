# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Running one tracer per probe. Each has a job, whose state is files named $work/run/PROBE.*:
#   pid    the tracer's, while it runs        ready  it has attached; holds its back end's name
#   busy   full tracing must give way         done   the job is over; holds why, if none attached

# Pass on a tracer's output a line at a time, so that several tracers can share the spool.
relay_output() {
	while IFS= read -r _output; do
		case $_output in
		*"$TAB"*)
			announce "$passed_over"
			printf '%s\n' "$_output" >&3
			echo "$backend" >"$job.ready"
			exec grep -a --line-buffered . >&3
			;;
		*) printf '%s\n' "$_output" >>"$job.errors" ;;
		esac
	done
}

relay_errors() {
	while IFS= read -r _line; do
		printf '%s\n' "$_line" >>"$job.errors"
		[ ! -e "$job.ready" ] || emit stderr "$probe" "$_line"
	done
}

run_tracer() {
	set --
	for _name in $(header "$file" params); do
		eval "set -- \"\$@\" \"\${$_name-}\""
	done
	(
		trap - HUP PIPE TERM
		"${backend}_run" "$file" "$@"
	) &
	echo $! >"$job.pid"
	[ ! -e "$work/run/stop" ] || kill $!
	wait $! 2>/dev/null
	echo $? >"$job.status"
	rm -f "$job.pid"
}

# The line of a tracer's errors that is most likely to say what went wrong.
last_error() {
	grep -av -e RLIMIT_MEMLOCK -e '^[ ~^]*$' "$job.errors" | awk '
		!error && /ERROR|[Ee]rror|failed/ { error = $0 }
		{ last = $0 }
		END { print substr(error ? error : last ? last : "the tracer gave no reason", 1, 300) }' |
		sed "s|$work/[a-z]*/||g"
}

# Run the first file that attaches in mode $1, until its tracer exits. Fail if none does.
trace_in_mode() {
	probe_mode=$1
	reason=
	for _candidate in $(candidates "$probe" "$probe_mode"); do
		backend=${_candidate%%:*} file=${_candidate#*:} passed_over=$reason
		[ ! -e "$work/run/stop" ] || return 1
		usable || continue
		if [ "$probe $probe_mode" = "io full" ] && too_busy; then
			echo "$rate $max_rate" >"$job.busy"
			return 1
		fi
		: >"$job.errors"
		{ run_tracer 2>&1 >&4 4>&- | relay_errors >/dev/null 4>&-; } 4>&1 | relay_output
		emit exit "$probe"
		[ ! -e "$job.ready" ] || return 0
		reason=$(last_error)
	done
	reason=${reason:-$(no_candidate)}
	return 1
}

# Print the user and system seconds of this shell's finished children.
children_times() {
	times >"$1"
	awk 'NR == 2 { split($0, t, /[ms] */); print t[1] * 60 + t[2], t[3] * 60 + t[4] }' "$1"
}

run_job() {
	# The job must outlive a signal to the whole group, to pass on the tracer's last counts.
	trap '' HUP PIPE TERM
	trace_in_mode "$(first_mode)"
	[ ! -e "$job.busy" ] || [ -e "$work/run/stop" ] || fall_back
	if [ -e "$job.ready" ]; then
		reason=
		# Ctrl-C reaches a tracer before the agent has noted it.
		[ -e "$work/run/stop" ] || sleep 1
		if [ "$(cat "$job.status")" != 0 ] || { [ ! -e "$work/run/stop" ] && [ ! -e "$job.busy" ]; }; then
			warn probe-died "The $probe probe ended early, with status $(cat "$job.status"), so its \
figures are incomplete: $(last_error)." "$probe"
		fi
	else
		missing "$probe" unavailable "$reason"
	fi
	children_times "$job.times" >"$job.cpu"
	fact tracer_cpu_seconds "$(awk '{ print $1 + $2 }' "$job.cpu")"
	printf '%s\n' "$reason" >"$job.done"
}

# Start every probe, and wait until each has attached or failed.
start_probes() {
	for probe in $probes; do
		job=$work/run/$probe
		in_background run_job
	done
	_attached=
	for probe in $probes; do
		job=$work/run/$probe
		until [ -e "$job.ready" ] || [ -s "$job.done" ]; do
			[ ! -e "$work/run/stop" ] || die "stopped before the probes had attached"
			sleep 0.05
		done
		[ ! -e "$job.ready" ] || _attached="$_attached $probe"
	done
	for probe in $probes; do
		[ -n "$_attached" ] || die "cannot record $probe: $(cat "$work/run/$probe.done")"
	done
	probes=$_attached
}

signal_tracers() {
	for _file in "$work"/run/*.pid; do
		{ read -r _pid <"$_file" && kill -s "$1" "$_pid"; } 2>/dev/null
	done
}

jobs_done() {
	for _probe in $probes; do
		[ -s "$work/run/$_probe.done" ] || return 1
	done
}

# Ask the tracer of $job to end, once it has printed all that it saw.
end_tracer() {
	{ read -r _tracer <"$job.pid"; } 2>/dev/null || return 0
	kill -s CONT "$_tracer" 2>/dev/null # A stopped tracer would never print its last events.
	if { read -r backend <"$job.ready"; } 2>/dev/null && have "${backend}_drain"; then
		"${backend}_drain" "$_tracer"
	fi
	kill "$_tracer" 2>/dev/null
}

# bpftrace has been seen to miss a signal, so it is sent again every 5 s. A minute is the limit.
end_tracers() {
	(
		exec 9>&-
		for probe in $probes; do
			job=$work/run/$probe
			in_background end_tracer
		done
		wait
	)
	_polls=1
	until jobs_done || [ $_polls -gt 1300 ]; do
		[ $((_polls % 100)) != 0 ] || signal_tracers TERM
		[ $_polls != 1200 ] || signal_tracers KILL
		_polls=$((_polls + 1))
		sleep 0.05
	done
	emit end "$("${system}_now")"
}
