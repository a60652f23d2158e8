# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Carries out runs on one side, on Linux or FreeBSD. Tracers are slow to start, so one recording
# spans them all.
#
#   job.sh              sets up, and runs the next form under the agent
#   job.sh turns        prints "ready" and reads a word, again and again: "run" carries out run/,
#                       "trace" only asks for more of the trace, and "end" ends the job
#   job.sh phase NAME   does one phase, for FreeBSD's time(1)
#
# Beside this file lie side.sh (variables and commands), scratch.sh, health.sh and agent.sh. run/
# has run.sh, phases/, sums/ and data/. Before each "ready", out/ gets what is new: trace,
# build-ids, PHASE.time, kernel-log, faults and unchecked. A job ends with done or error there.
# shellcheck disable=SC2154,SC1091 # The files that it sources set them.
set -eu

PATH=$PATH:/sbin:/usr/sbin:/usr/local/sbin
job=$(cd "$(dirname "$0")" && pwd)
out=$job/out log=$job/log
system=$(uname -s)
stage=setup # Or run, once a phase has written to the file system.
export PATH LC_ALL=C
cd /
. "$job/side.sh"
. "$job/scratch.sh"
. "$job/health.sh"

# die PROBLEM REMEDY: write out/error and exit. Only the first failure is kept, as it is the cause.
die() {
	[ -s "$out/error" ] || printf '%s\n%s\n%s\n' "$stage" "$1" "${2:-}" >"$out/error"
	exit 1
}

# Prints the end of the log, as one short line.
complaint() {
	sed '/^[Uu]sage:/,$d' "$log" | tail -n 3 | tr -s '\n\t ' ' ' | cut -c 1-300
}

# must WHAT REMEDY COMMAND...: run COMMAND with its output in the log, and die if it fails.
must() {
	what=$1 remedy=$2
	shift 2
	"$@" >"$log" 2>&1 </dev/null && return
	status=$? reason=$(complaint)
	die "$what failed: ${reason:-status $status}" "$remedy"
}

# ext4 keeps a place for small files on each CPU, so a process that moves gives another layout.
run_script() {
	# shellcheck disable=SC2086 # $PIN is a command with its flag.
	(cd "$mnt" && DATA=$job/run/data ${pinned:+$PIN ${CPUS%% *}} sh -e "$job/run/phases/$1")
}

# A phase ends when its writes are on the disk, which only unmounting ensures.
run_phase() {
	must "phase $1" "" run_script "$1"
	unmount_scratch
}

# Runs a phase and saves its times as `time -p` prints them. Linux may lack time(1), and FreeBSD's
# date may lack %N, so each system has its own way.
time_phase() {
	if [ "$system" = FreeBSD ]; then
		/usr/bin/time -p -o "$out/$1.time" sh "$job/job.sh" phase "$1"
		return
	fi
	began=$(date +%s.%N)
	(
		run_phase "$1"
		times >"$log"
	)
	awk -v began="$began" -v ended="$(date +%s.%N)" \
		'NR == 2 { printf "real %.3f\nuser %s\nsys %s\n", ended - began, $1, $2 }' \
		"$log" >"$out/$1.time"
}

# Marks in parentheses are not phases (is_phase_mark in capture/schema.py). bench/trace.py keeps
# what lies between "(run)" and "(end)", less what follows a "(check)".
run_once() {
	stage=setup
	. "$job/run/run.sh"
	note_kernel_log
	apply_machine_settings
	if [ -n "$nfs" ]; then find "$home/export" -mindepth 1 -delete; else format; fi
	$SEEKSCOPE_MARK "(run)"
	if [ -s "$job/run/phases/.setup" ]; then
		mount_scratch
		must setup "" run_script .setup
		unmount_scratch
	fi
	for phase in $phases; do
		mount_scratch
		stage=run
		$SEEKSCOPE_MARK "$phase"
		time_phase "$phase"
		if [ -e "$job/run/sums/$phase" ]; then
			$SEEKSCOPE_MARK "(check)"
			check_contents "$phase"
		fi
		$SEEKSCOPE_MARK "(mount)"
	done
	$SEEKSCOPE_MARK "(end)"
	check_structure "$phase"
	restore_settings
	save_kernel_log
	rm -r "$job/run"
}

# Copies the new part of the trace to out/, and frees the old where that is possible.
save_trace() {
	read -r sent <"$home/sent"
	tail -c "+$((sent + 1))" "$home/trace" >"$out/trace"
	sent=$((sent + $(wc -c <"$out/trace")))
	echo "$sent" >"$home/sent"
	[ "$system" != Linux ] || fallocate --punch-hole --length "$sent" "$home/trace" 2>/dev/null || :
}

take_turns() {
	unmount_scratch
	save_kernel_log
	while save_trace && echo ready && read -r word && [ "$word" != end ]; do
		[ "$word" != run ] || run_once
	done
}

# Prints the build ids of the running kernel and driver, which need not be those in /boot.
list_build_ids() {
	if [ "$system" = FreeBSD ]; then
		echo "kernel $(sysctl -n kern.build_id)"
		return
	fi
	for notes in kernel:/sys/kernel/notes "$driver:/sys/module/$driver/notes/.note.gnu.build-id"; do
		# The id is the 20 bytes of the ELF note that has type 3 and the name GNU.
		[ ! -r "${notes#*:}" ] || echo "${notes%%:*} $(od -An -v -tx1 "${notes#*:}" | tr -d ' \n' |
			sed -En 's/.*(03000000|00000003)474e5500(.{40}).*/\2/p')"
	done
}

# Sets the variables that phases see.
export_tools() {
	if [ "$system" = Linux ]; then
		SYNC="sync -f ." PIN="taskset -c"
		CPUS=$(awk -F '[\t,]' '/^Cpus_allowed_list/ { for (i = 2; i <= NF; i++) {
			last = split($i, ends, "-"); for (n = ends[1]; n <= ends[last]; n++) printf "%d ", n } }' \
			/proc/self/status)
	else
		SYNC=sync PIN="cpuset -l" CPUS=$(cpuset -g | sed -n '1 { s/.*: //; s/,//g; p; }')
	fi
	export SYNC PIN CPUS
}

finish() {
	set +e
	trap '' HUP INT PIPE TERM
	release_scratch
	[ -e "$out/done" ] || save_kernel_log
	rm -f "$home/trace" "$home/sent"
	rmdir "$home"
} 2>/dev/null

main() {
	[ "$system" = "${wanted_system:-$system}" ] ||
		die "$fs needs $wanted_system, and this is $system" "Name a $wanted_system host."
	[ "$(id -u)" = 0 ] || die "a scratch file system needs root" "Run as root, or allow sudo."
	home=$(mktemp -d "${TMPDIR:-/var/tmp}/seekscope-XXXXXX")
	mnt=$home/mnt
	trap finish EXIT
	trap 'exit 1' HUP INT PIPE TERM
	note_kernel_log
	export_tools
	prepare_scratch
	list_build_ids >"$out/build-ids"
	echo 0 >"$home/sent"
	export SEEKSCOPE_HOME="$home" SEEKSCOPE_DEVICE="$device"
	sh "$job/agent.sh" -o "$home/trace" -d 0 -m full -b "$backend" -p "$probes" "$mnt" \
		-- sh "$job/job.sh" turns 2>"$job/agent" ||
		die "the recording failed: $(sed '/^Recording /d; s/^seekscope: //' "$job/agent" | tail -n 1)"
	save_trace
	: >"$out/done"
}

if [ $# = 0 ]; then
	main
	exit
fi
home=$SEEKSCOPE_HOME mnt=$SEEKSCOPE_HOME/mnt device=$SEEKSCOPE_DEVICE
if [ "$1" = turns ]; then
	take_turns
else
	stage=run
	. "$job/run/run.sh"
	run_phase "$2"
fi
