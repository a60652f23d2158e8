# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Measuring rates of events, and giving up full tracing where it would hurt the host.

# Print the tracers' clock in nanoseconds, or if a shell cannot read it, the date to the second.
now_or_date() {
	local now
	now=$("${system}_now")
	echo "${now:-$(date +%s)000000000}"
}

# milliseconds_between START END: print the interval, but at least 250, as a coarse clock may not
# have moved.
milliseconds_between() {
	local milliseconds=$((($2 - $1) / 1000000))
	echo $((milliseconds < 250 ? 250 : milliseconds))
}

# measure_rate NAME COMMAND...: COMMAND prints a running total. Set $rate to its growth per second
# since the last call with this NAME, or to 0 if there is nothing to compare it with.
measure_rate() {
	local name="$1" now total previous=''
	shift
	now=$(now_or_date) total=$("$@") rate=0
	[ -n "$total" ] || return 0
	eval "previous=\${rate_sample_$name-} rate_sample_$name=\$now:\$total"
	[ -n "$previous" ] || return 0
	rate=$(((total - ${previous#*:}) * 1000 / $(milliseconds_between "${previous%:*}" "$now")))
}

# Run the io probe in summary mode as a job whose lines go to a scratch file, and not to the spool.
run_sampling_job() {
	exec 3>>"$work/run/io.sample"
	trace_probe io summary
	: >"$work/run/io.done"
}

# summary_rate FILE MILLISECONDS: print the requests a second that the summary-mode lines in FILE
# count. Each request is in one bin of one histogram of offsets.
summary_rate() {
	awk -F "$TAB" -v milliseconds="$2" '
		$1 == "count" && $3 ~ /_offsets$/ { requests += $7 }
		$1 == "counter" { is_total = $5 == "total" }
		/^@io_[A-Za-z]*_offsets\[/ {
			split($0, entry, "\\]: ")
			requests += entry[2] - (is_total ? previous[entry[1]] : 0)
			previous[entry[1]] = entry[2]
		}
		END { printf "%.0f\n", requests * 1000 / milliseconds }' "$1"
}

# Set $initial_rate by counting requests in summary mode for a second. Fail if that cannot run.
sample_in_summary_mode() {
	local job="$work/run/io" began ended
	in_background run_sampling_job
	until [ -e "$job.ready" ] || [ -e "$job.done" ]; do sleep 0.05; done
	began=$(now_or_date)
	[ -e "$job.done" ] || sleep 1
	ended=$(now_or_date)
	until [ -e "$job.done" ]; do
		stop_tracer io
		for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e "$job.done" ] || sleep 0.2; done
	done
	rm -f "$job.ready" "$job.done" # The real job starts afresh.
	[ -s "$job.sample" ] || return 1
	initial_rate=$(summary_rate "$job.sample" "$(milliseconds_between "$began" "$ended")")
}

# Set $initial_rate, before any request is traced in full. The disks' own counters answer sooner
# than summary mode, but read as 0 if they are switched off.
measure_initial_rate() {
	if [ -z "$summary_first" ] || ! sample_in_summary_mode; then
		measure_rate initial "${system}_requests"
		sleep 0.25
		measure_rate initial "${system}_requests"
		initial_rate=$rate
	fi
}

# max_rate BACKEND: print the events a second above which it must not trace each one.
max_rate() {
	echo "${rate_limit:-$("${1}_max_rate")}"
}

# too_busy BACKEND RATE: succeed if RATE is over the limit. Mode full has none.
too_busy() {
	[ "$mode" != full ] && [ "$2" -gt "$(max_rate "$1")" ]
}

# mark_busy PROBE BACKEND RATE: tell the probe's job why its tracer is stopped, or not started.
mark_busy() {
	echo "$3 $(max_rate "$2")" >"$work/run/$1.busy"
}

# events_counted PROBE: print how many events the kernel has counted for it, printed or not.
events_counted() {
	tail -n 1 "$work/run/$1.count" 2>/dev/null | sed -n 's/^@sent_[a-z]*: //p'
}

# measure_probe_rate PROBE: set $rate to its events a second. Fail if requests are only counted.
measure_probe_rate() {
	if [ "$1" = io ]; then
		[ "$mode" = auto ] && [ ! -e "$work/run/io.summary" ] && measure_rate io "${system}_requests"
	else
		measure_rate "$1" events_counted "$1"
	fi
}

# Stop each tracer that is too busy in this round and was in the last, so that a burst is let pass.
stop_busy_tracers() {
	local busy_before="$busy_probes" probe job backend
	busy_probes=
	for probe in $probes; do
		job=$work/run/$probe
		[ ! -e "$job.busy" ] || continue
		{ [ -e "$job.pid" ] && read -r backend <"$job.ready"; } 2>/dev/null || continue
		{ measure_probe_rate "$probe" && too_busy "$backend" "$rate"; } || continue
		busy_probes="$busy_probes $probe"
		if in_list "$probe" "$busy_before"; then
			mark_busy "$probe" "$backend" "$rate"
			in_background stop_tracer "$probe"
		fi
	done
}

# fall_back PROBE: in a job that was too busy, warn of it. The io probe goes on in summary mode,
# unless the recording is ending. The others have no cheaper mode, and stay stopped.
fall_back() {
	local probe="$1" job="$work/run/$1" seen limit why
	read -r seen limit <"$job.busy"
	why="a second, and tracing each is cheap only up to $limit"
	if [ "$probe" != io ] || stop_requested; then
		[ ! -e "$job.ready" ] || warn probe-stopped "The $probe probe saw $seen events $why, so it \
was stopped, and its figures are incomplete. --mode full insists on every event." "$probe"
		return
	fi
	warn summary-mode "The disks served $seen requests $why, so the recording fell back to summary \
mode. --mode full insists on every request."
	# If the disks were too busy from the start, no tracer has run yet and nothing is missed.
	[ ! -e "$job.ready" ] || warn probe-stopped "No requests were counted while the io probe \
restarted in summary mode, so its figures are incomplete." io
	: >"$job.summary"
	rm -f "$job.ready" "$job.busy"
	trace_probe io summary
}
