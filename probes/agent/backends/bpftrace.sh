# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The bpftrace back end, for 0.17 and later. docs/line-protocol.md says what a back end defines.
#
# The probe files are plain scripts that also run by hand. bpftrace_run adds what a recording needs,
# through the filters below. Each reads a script on stdin and prints the new one.

# Print the events a second up to which tracing each is cheap.
bpftrace_max_rate() {
	echo 50000
}

# Print bpftrace's version, or print the problem and its remedy and fail.
bpftrace_check() {
	local version
	if ! has_command bpftrace; then
		echo "bpftrace is not installed${NEWLINE}Install it (Debian: apt install bpftrace)"
		return 1
	fi
	version=$(bpftrace --version | sed 's/ v/ /')
	if is_older_than 17 "$version"; then
		echo "$version is too old, as the probes need 0.17"
		echo "Put the single-file build from bpftrace's releases in /usr/local/bin/bpftrace"
		return 1
	fi
	echo "$version"
}

# is_older_than MINOR VERSION: succeed if VERSION, such as "bpftrace 0.14.0", is before 0.MINOR.
is_older_than() {
	local minor="${2#bpftrace 0.}"
	[ "${minor%%[!0-9]*}" -lt "$1" ] 2>/dev/null
}

# missing_tracepoints FILE: print GROUP/NAME for each of its tracepoints that this kernel lacks.
missing_tracepoints() {
	local events
	events=$(sed -n 's|^tracepoint:\([a-z0-9_]*\):\([a-z0-9_]*\),* *$|\1/\2|p' "$1")
	# shellcheck disable=SC2016,SC2086 # The inner shell gets one argument for each tracepoint.
	(exec_with_tracefs sh -c '
		for event; do [ -d "/sys/kernel/tracing/events/$event" ] || echo "$event"; done' sh $events)
}

# match_each_disk QUEUES: a filter. A parameter holds only one number, so replace `$disk != $1` with
# a test for each disk, and first turn a path into its disk. With no QUEUES, change nothing. The test
# is not on args->dev, as bpftrace 0.17 miscompiles many reads of one field.
match_each_disk() {
	local queue none='' of_path=''
	[ -n "$1" ] || exec cat
	for queue in $1; do
		none="${none:+$none \\&\\& }\$disk != ${queue#*=}"
		[ "${queue%=*}" = "$queue" ] ||
			of_path="$of_path if (\$disk == ${queue%=*}) { \$disk = (uint64)${queue#*=}; }"
	done
	sed -e "s/[\$]disk != [\$]1/($none)/" -e "s/[\$]disk = (uint64)args->dev;/&$of_path/"
}

# A filter. bpftrace 0.17 takes 50 us to print each %r, and almost nothing to print 16 bytes as an
# IPv6 address. So the names of processes are printed like that. The line protocol allows it.
print_processes_as_addresses() {
	sed -e '/printf("/s/\\t%r\\t/\\t\\\\p16,%s\\t/' \
		-e '/\] = count()/!s/buf(\([^(),]*\), 16)/ntop(10, \1)/'
}

# A filter. Inside a PID namespace, newer releases give no `pid` or `tid` for the kernel's threads,
# so read both from `curtask` there. Not everywhere, as bpftrace 0.17 takes seconds to compile that.
use_global_pids() {
	local initial_namespace='pid:[4026531836]' # The kernel fixes this number.
	if [ "$(readlink /proc/self/ns/pid)" = "$initial_namespace" ]; then
		cat
	else
		sed -e 's/\([[( ]\)pid\b/\1curtask->tgid/g' -e 's/\([[( ]\)tid\b/\1curtask->pid/g'
	fi
}

# off_switch_name PROBE: print a process name that is unique to this agent and this probe.
off_switch_name() {
	echo "${work##*.}-$1"
}

# add_off_switch PROBE: a filter. On a signal, bpftrace drops the events that it has not yet printed,
# so bpftrace_drain first stops new ones. For that, make each probe return at once if @off is set,
# and set @off when a process with the switch's name exits. A script that only counts has no @sent_
# map, and is left as it is.
add_off_switch() {
	awk -v name="$(off_switch_name "$1")" '
		/^[A-Za-z]/ { keeps_running = /^(BEGIN|END|interval)/ }
		/@sent_/ { prints_events = 1 }
		{ lines[NR] = $0; opens_probe[NR] = $0 == "{" && !keeps_running }
		END {
			for (i = 1; i <= NR; i++)
				print lines[i] (prints_events && opens_probe[i] ? " if (@off) { return; }" : "")
			if (prints_events)
				print "tracepoint:sched:sched_process_exit /comm == \"" name "\"/ { @off = 1; }"
		}'
}

# add_heartbeat PROBE FILE: a filter. Append timers that print `ready` once, and from then on `alive`
# and FILE's count of events. BEGIN would be too early, as it runs before the probes are attached.
add_heartbeat() {
	local count
	count=$(sed -n 's/.*\(@sent_[a-z]*\) = count.*/print(\1);/p' "$2" | head -n 1)
	cat
	cat <<END
interval:ms:100 /!@ready/ { @ready = 1; printf("ready\\t%llu\\nalive\\t$1\\n", nsecs); }
interval:ms:$((1000 / HEARTBEATS_PER_SECOND)) /@ready/ { printf("alive\\t$1\\n"); $count }
END
}

# use_last_parameter COUNT: a filter. bpftrace refuses more parameters than a script uses, and
# match_each_disk may have removed the only use. Then append a timer that reads the last, and whose
# body never runs. It reads a number, so it must not be there for a parameter that is a string.
use_last_parameter() {
	awk -v last="\$$1" '
		{ print; sub(/\/\/.*/, ""); used = used || index($0, last) }
		END { if (!used && last != "$0") print "interval:s:3600 /" last " == -1/ { @ready = 1; }" }'
}

# size_buffers FILE: export the sizes of its maps and rings, so that they stay small on many CPUs.
size_buffers() {
	local keys=65536 pages=1024 cpus
	cpus=$(possible_cpus)
	# A map of counts has each of its keys for every CPU that the host could have.
	! grep -q '\] = count()' "$1" || keys=$(map_keys)
	# Later releases have one ring, and not one for each CPU.
	if is_older_than 19 "$tracer_version"; then
		while [ $((pages * cpus)) -gt 8192 ] && [ "$pages" -gt 64 ]; do pages=$((pages / 2)); done
	fi
	# The first two are the old name and the new name of one setting.
	export BPFTRACE_MAP_KEYS_MAX="$keys" BPFTRACE_MAX_MAP_KEYS="$keys" BPFTRACE_PERF_RB_PAGES="$pages"
}

# Print how many keys a map of counts gets: fewer on more CPUs, but 1024 slots for each disk.
map_keys() {
	local keys
	keys=$((524288 / $(possible_cpus)))
	keys=$((keys > 65536 ? 65536 : keys < 4096 ? 4096 : keys))
	# shellcheck disable=SC2086 # One argument for each disk.
	set -- $disks
	echo $((keys < 1024 * $# ? 1024 * $# : keys))
}

# bpftrace_run PROBE FILE PARAMETER...: exec bpftrace on a copy of FILE that the filters have edited.
bpftrace_run() {
	local probe="$1" file="$2" program="$work/run/${2##*/}" absent traced_queues=''
	shift 2
	absent=$(missing_tracepoints "$file" | tr / : | head -n 1)
	if [ -n "$absent" ]; then
		echo "the kernel has no tracepoint $absent" >&2
		exit 1
	fi
	if header_values "$file" params | grep -q '^queues'; then
		traced_queues=$1
		shift
		set -- "${traced_queues%%[ =]*}" "$@" # One number keeps the list's place among the parameters.
	fi
	# shellcheck disable=SC2094 # The file is only read.
	match_each_disk "$traced_queues" <"$file" | print_processes_as_addresses | use_global_pids |
		add_off_switch "$probe" | add_heartbeat "$probe" "$file" | use_last_parameter $# >"$program"
	size_buffers "$file"
	set -- bpftrace -q -B line "$program" "$@"
	# In a session of its own, Ctrl-C cannot end it before it is drained. A kill of the process group
	# then misses it too, so it is set to die with its parent.
	if setpriv --pdeathsig KILL setsid true 2>/dev/null; then
		set -- setpriv --pdeathsig KILL setsid "$@"
	fi
	exec_with_tracefs "$@"
}

# route_lines PROBE: copy stdin to the spool. Say whose events a message reports as lost, and keep
# the count of events for the guard.
route_lines() {
	local line
	while IFS= read -r line; do
		case $line in
		'Lost '*) emit stderr "$1" "$line" ;;
		@sent_*) printf '%s\n' "$line" >&3 && printf '%s\n' "$line" >"$work/run/$1.count" ;;
		?*) printf '%s\n' "$line" >&3 ;;
		esac
	done
}

# bpftrace_relay PROBE: do as route_lines does, but leave the events to grep if it can copy them.
bpftrace_relay() {
	local rare='^Lost |^@sent_'
	if has_line_buffered_grep; then
		{ tee /dev/fd/5 | grep -aEv --line-buffered "$rare|^\$" >&3; } 5>&1 |
			grep -aE --line-buffered "$rare" | route_lines "$1"
	else
		route_lines "$1"
	fi
}

# bpftrace_skipped PID: print how often the kernel has skipped its probe of issued requests, or
# nothing if the kernel or bpftrace is too old to tell which program that is. A preemptible kernel
# skips it for as long as a process that is reading a BPF map waits for that CPU.
bpftrace_skipped() {
	cat "/proc/$1"/fdinfo/* 2>/dev/null | awk '
		$1 == "prog_id:" { program = $2 }
		$1 == "tp_name:" && $2 == "block_rq_issue" { issue = program }
		$1 == "recursion_misses:" { skipped[program] = $2 }
		END { if (issue in skipped) print skipped[issue] }'
}

# bpftrace_drain PROBE PID: switch its probes off, and wait up to 30 s until it has printed all of
# its events: until it is twice found asleep, and not because its pipe is full.
bpftrace_drain() {
	local pid="$2" idle_polls=0 polls=0 state
	# This subshell takes the switch's name, and exits.
	(printf %s "$(off_switch_name "$1")" >/proc/self/comm) 2>/dev/null
	while [ "$idle_polls" -lt 2 ] && [ "$polls" -lt 600 ] && read -r _ _ state _ <"/proc/$pid/stat"; do
		case $state:$(cat "/proc/$pid/wchan") in
		*pipe*) idle_polls=0 ;;
		S:* | Z:*) idle_polls=$((idle_polls + 1)) ;;
		*) idle_polls=0 ;;
		esac
		polls=$((polls + 1))
		sleep 0.05
	done 2>/dev/null
}
