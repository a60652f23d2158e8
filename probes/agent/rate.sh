# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Mode auto: keeping the rate of events below what would hurt the host.

# Nanoseconds, to the second where there is no better clock.
wall_clock() {
	_now=$("${system}_now")
	echo "${_now:-$(date +%s)000000000}"
}

# Set $milliseconds to the time since the last call.
lap() {
	_then=${lap_start:-0}
	lap_start=$(wall_clock)
	milliseconds=$(((lap_start - _then) / 1000000))
	[ $milliseconds -ge 250 ] || milliseconds=250
}

# per_second NAME TOTAL: set $rate from what TOTAL has gained during the last lap.
per_second() {
	eval "_before=\${total_$1:-\$2} total_$1=\$2"
	rate=$(((${2:-0} - ${_before:-0}) * 1000 / milliseconds))
}

# Set $rate to the requests that a second of summary mode counts, or to nothing if it cannot run.
summary_rate() {
	probe=io job=$work/run/trial
	in_background run_trial
	until [ -e "$job.ready" ] || [ -e "$job.done" ]; do sleep 0.05; done
	lap
	[ -e "$job.done" ] || sleep 1
	lap
	until [ -e "$job.done" ]; do
		end_tracer
		for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e "$job.done" ] || sleep 0.2; done
	done
	rate=$(awk -F "$TAB" -v milliseconds=$milliseconds '
		$1 == "counter" { total = $5 == "total" }
		$1 == "count" && $3 ~ /_offsets$/ { sum += $7 }
		/^@io_[a-z]*_offsets\[/ {
			split($0, part, "\\]: ")
			sum += part[2] - (total ? last[part[1]] : 0)
			last[part[1]] = part[2]
		}
		END { if (NR) printf "%.0f\n", sum * 1000 / milliseconds }' "$job.out")
}

run_trial() {
	exec 3>>"$job.out"
	trace_in_mode summary
	: >"$job.done"
}

# Set $rate before any request is traced. The disks' own counters are quicker, but can be off.
first_rate() {
	rate=
	[ -z "$summary_first" ] || summary_rate
	if [ -z "$rate" ]; then
		lap && per_second io "$("${system}_requests")"
		sleep 0.25
		lap && per_second io "$("${system}_requests")"
	fi
}

# Is $rate too much for $probe on $backend?
too_busy() {
	eval "max_rate=\${rate_limit:-\$${backend}_max_rate}"
	[ "$mode" != full ] && [ "$rate" -gt "$max_rate" ]
}

# End each tracer that has been too busy for two seconds in a row, which a burst rarely lasts.
guard_rates() {
	[ "$mode" != full ] || return 0
	lap
	_busy=
	for probe in $probes; do
		job=$work/run/$probe
		{ [ ! -e "$job.busy" ] && measure_job && too_busy; } || continue
		_busy="$_busy $probe"
		among "$probe" "${busy_before-}" || continue
		echo "$rate $max_rate" >"$job.busy"
		end_tracer
	done
	busy_before=$_busy
}

# Set $backend and $rate for $job, or fail.
measure_job() {
	{ read -r backend <"$job.ready" && read -r _tracer <"$job.pid"; } 2>/dev/null || return
	if [ "$probe" = io ]; then
		[ "$mode" = auto ] && [ ! -e "$job.summary" ] && per_second io "$("${system}_requests")"
	else
		have "${backend}_events" && per_second "$probe" "$("${backend}_events" "$_tracer")"
	fi
}

fall_back() {
	read -r rate max_rate <"$job.busy"
	_cost="a second, and tracing each is cheap only up to $max_rate"
	if [ "$probe" != io ]; then
		warn probe-stopped "The $probe probe saw $rate events $_cost, so it was stopped, and its figures are \
incomplete. --mode full insists on every event." "$probe"
		return
	fi
	warn summary-mode "The disks served $rate requests $_cost, so the recording fell back to summary mode. \
--mode full insists on every request."
	: >"$job.summary"
	rm -f "$job.ready" "$job.busy"
	trace_in_mode summary
}
