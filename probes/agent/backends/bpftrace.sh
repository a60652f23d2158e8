# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# bpftrace 0.17 and later.

bpftrace_max_rate=50000

bpftrace_check() {
	if ! have bpftrace; then
		echo "bpftrace is not installed${NEWLINE}Install it (Debian: apt install bpftrace)"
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

# Inside a PID namespace, newer releases have no pid or tid for the kernel's own threads.
global_pids() {
	if [ "$(readlink /proc/self/ns/pid)" = 'pid:[4026531836]' ]; then
		cat
	else
		sed -e 's/\([[( ]\)pid\b/\1curtask->tgid/g' -e 's/\([[( ]\)tid\b/\1curtask->pid/g'
	fi
}

# bpftrace drops the events that it has not yet printed when it gets a signal. So the probes of a
# program that prints events are first switched off, by the exit of a process with this name.
switch_name() {
	echo "${work##*.}-$probe"
}

add_switch() {
	awk -v name="$(switch_name)" '
		/^[A-Za-z]/ { special = /^(BEGIN|END|interval)/ }
		/@sent_/ { events = 1 }
		{ lines[NR] = $0; opens[NR] = $0 == "{" && !special }
		END {
			for (i = 1; i <= NR; i++)
				print lines[i] (events && opens[i] ? " if (@off) { return; }" : "")
			if (events)
				print "tracepoint:sched:sched_process_exit /comm == \"" name "\"/ { @off = 1; }"
		}'
}

# Each line is one write.
bpftrace_events() {
	sed -n 's/^syscw: //p' "/proc/$1/io" 2>/dev/null
}

bpftrace_drain() {
	(printf %s "$(switch_name)" >/proc/self/comm) 2>/dev/null
	_idle=0 _polls=0
	# Asleep, and not for a full pipe, means that nothing is left.
	while [ $_idle -lt 2 ] && [ $_polls -lt 600 ] && read -r _ _ _state _ <"/proc/$1/stat"; do
		case $_state:$(cat "/proc/$1/wchan") in
		*pipe*) _idle=0 ;;
		S:* | Z:*) _idle=$((_idle + 1)) ;;
		*) _idle=0 ;;
		esac
		_polls=$((_polls + 1))
		sleep 0.05
	done 2>/dev/null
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
		sed "$_edit" "$_source" | global_pids | add_switch
		# BEGIN would be too early: it runs before the other probes are attached.
		printf 'interval:ms:100 /!@ready/ { @ready = 1; printf("ready\\t%%llu\\nalive\\t%s\\n", nsecs); }\n' "$probe"
		printf 'interval:ms:250 /@ready/ { printf("alive\\t%s\\n"); }\n' "$probe"
		# bpftrace refuses parameters after the last one that is used.
		[ $# = 0 ] || echo "interval:s:3600 /\$$# == -1/ { @ready = 1; }"
	} >"$_program"
	# Each setting has an old name and a new one.
	export BPFTRACE_MAP_KEYS_MAX=65536 BPFTRACE_MAX_MAP_KEYS=65536 BPFTRACE_PERF_RB_PAGES=1024
	set -- bpftrace -q -B line "$_program" "$@"
	# Its own session keeps Ctrl-C from it, but then it must follow its parent if that is killed.
	if setpriv --pdeathsig KILL setsid true 2>/dev/null; then
		set -- setpriv --pdeathsig KILL setsid "$@"
	fi
	exec_traced "$@"
}
