# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The agent's command line and its main steps. Start reading at `main`, and at state.sh.
# sources/agent/script.py joins the files into one script, and adds `defaults` and `unpack_probes`.

# Print the help text.
usage() {
	cat <<END
Usage: sh SCRIPT [OPTION]... [PATH] [-- COMMAND...]

Record the file system that holds PATH${path:+ ($path)} into a spool, which
\`seekscope report\` reads on any machine. Run it as root. Ctrl-C ends the recording.

  -o FILE     the spool to write ($spool)
  -d SECONDS  the longest that it records, or 0 for no limit
  -p LIST     probes, among $(echo "$ALL_PROBES" | tr ' ' ,)
  -b NAME     back end ($wanted_backend)
  -m MODE     auto, full or summary ($mode)
  -a PATH     also record the disk requests of that file system
  -A          with no PATH: record those of every file system
  -f          replace an existing spool

COMMAND can start a phase with: \$SEEKSCOPE_MARK LABEL
END
}

# parse_arguments ARGUMENT...: set the options, and $option_count.
parse_arguments() {
	local path_given=''
	option_count=$#
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		case $1 in
		-h | --help) usage && exit ;;
		-f) replace_spool=yes ;;
		-A) whole_host=yes ;;
		-[odpbma])
			[ $# -gt 1 ] || die "$1 needs a value" "-h lists the options."
			set_option "$1" "$2"
			shift
			;;
		-*) die "there is no option $1" "-h lists the options." ;;
		*)
			[ -z "$path_given" ] || die "there is more than one PATH" "Put -- before a command."
			path=$1 path_given=yes
			;;
		esac
		shift
	done
	[ $# = 0 ] || option_count=$((option_count - $# + 1)) # What is left is -- and COMMAND.
	[ -z "$whole_host" ] || [ -z "$path$also" ] || die "-A takes no PATH" "It records them all."
	[ -n "$path$whole_host" ] || die "no PATH was given" "Name a directory on the file system to trace."
}

# set_option FLAG VALUE: set an option, or die if VALUE is not valid.
set_option() {
	local probe
	case $1 in
	-o) spool=$2 ;;
	-a) also=$also$2$NEWLINE ;;
	-b) wanted_backend=$2 ;;
	-d)
		duration=${2%s}
		case $duration in '' | *[!0-9]* | 0?*) die "$2 is not a whole number of seconds" ;; esac
		;;
	-m)
		mode=$2
		in_list "$mode" "auto full summary" || die "there is no mode $2" "Use auto, full or summary."
		;;
	-p)
		probes=$(echo "$2" | tr , ' ')
		for probe in $probes; do
			in_list "$probe" "$ALL_PROBES" || die "there is no probe $probe" "Choose among: $ALL_PROBES."
		done
		;;
	esac
}

# is_locked FILE: succeed if another process holds its lock. A file system with no locks fails.
is_locked() {
	local complaint
	! complaint=$(flock -n 0 2>&1 <"$1") && [ -z "$complaint" ]
}

# Create $spool as descriptor 3. It is always a new file, so root never writes through a symlink.
open_spool() {
	case $spool in /*) ;; *) spool=$PWD/$spool ;; esac
	if has_command flock && [ -f "$spool" ] && is_locked "$spool"; then
		die "another recording is writing $spool" "Stop it, or pass -o to name another file."
	fi
	if [ -n "$replace_spool" ] && { [ -f "$spool" ] || [ -L "$spool" ]; }; then
		rm -f "$spool"
	fi
	if [ -e "$spool" ] || [ -L "$spool" ]; then
		die "$spool exists" "Pass -f to replace it, or -o to name another file."
	fi
	set -C
	# `command` keeps the shell from exiting if the redirection fails.
	{ command exec 3>"$spool"; } 2>/dev/null || die "cannot write $spool" "Choose another with -o."
	set +C
	! has_command flock || flock -n 3 2>/dev/null
	unused_spool=$spool
}

# Release the spool's lock at once. A helper that has just been killed may still have the file open.
unlock_spool() {
	[ -n "$controlled" ] || ! has_command flock || flock -u 3 2>/dev/null
}

# Make $path absolute, or die if it is neither a directory nor a file.
check_path() {
	[ -n "$path" ] || return 0
	[ -e "$path" ] || die "cannot find $path" "Name a directory that exists."
	[ -d "$path" ] || [ -f "$path" ] ||
		die "$path is not a directory" "Name a directory."
	case $path in /*) ;; *) path=$PWD/$path ;; esac
}

# Die unless the user is root.
check_root() {
	[ "$(id -u)" = 0 ] || die "tracing needs root" "$root_remedy"
}

# Die if the user chose a back end that cannot run here.
check_wanted_backend() {
	local message
	[ "$wanted_backend" = auto ] || message=$("${wanted_backend}_check" 2>&1) ||
		die "$(problem_in "$message")" "$(remedy_in "$message")"
}

# device_of PATH: print the device that is mounted there.
device_of() {
	df -P "$1" | awk 'END { print $1 }'
}

# Set $system, and write the facts about the host and about the file system that holds $path.
describe() {
	system=$(uname -s | tr '[:upper:]' '[:lower:]')
	has_command "${system}_describe" ||
		die "cannot trace $(uname -s)" "seekscope traces Linux and FreeBSD."
	[ -z "$whole_host" ] || choose_all_filesystems
	fact path "$path"
	fact host.name "$(uname -n)"
	fact host.system "$(uname -s)"
	fact host.kernel "$(uname -r)"
	fact host.machine "$(uname -m)"
	fact host.cpus "$(getconf _NPROCESSORS_ONLN 2>/dev/null)"
	[ -z "$also" ] || describe_other_filesystems
	"${system}_describe"
}

# record [COMMAND...]: trace until COMMAND ends, a limit is reached or a stop is requested.
record() {
	local guard_pid
	check_root
	check_wanted_backend
	if [ -n "$controlled" ]; then
		# A background process gets /dev/null as its stdin, so the real one is passed as descriptor 5.
		exec 5<&0
		start_helper listen_to_recorder
		exec 5<&-
	elif [ "$(device_of "$path")" = "$(device_of "$spool")" ]; then
		warn spool-traced "The spool lay on the traced file system, so the trace includes its writes."
	fi
	if [ "$mode" = auto ] && in_list io "$probes"; then
		measure_initial_rate
	fi
	start_jobs
	unused_spool=
	fact started "$(date -u +%Y-%m-%dT%H:%M:%SZ)"
	emit start "$("${system}_now")"
	tell_user "Recording $probes on $path into $spool. Ctrl-C stops."
	: "${duration:=$(($# ? command_seconds : idle_seconds))}"
	start_helper emit_ticks
	start_helper guard
	guard_pid=$!
	if [ $# -gt 0 ]; then
		run_command "$@"
		request_stop
	fi
	# A signal interrupts `wait` while the guard still runs, so wait again.
	until wait "$guard_pid" || ! kill -0 "$guard_pid" 2>/dev/null; do :; done
}

# main ARGUMENT...: carry out $action, and return the agent's exit status.
main() {
	export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"
	umask 077
	defaults
	parse_arguments "$@"
	shift "$option_count"
	if [ -n "$controlled" ]; then
		exec 3>&1
	else
		# The checks come first, so that a mistake with -f does not remove the old spool.
		check_path && check_root && open_spool
	fi
	emit seekscope-spool 2
	check_path
	describe
	[ "$action" != describe ] || return 0
	[ "$wanted_backend" = auto ] || in_list "$wanted_backend" "$backends" ||
		die "there is no back end $wanted_backend on $(uname -s)" "Choose among: $backends."
	# Leave PATH, or a workload could not unmount it.
	cd / || return
	select_probes
	make_work_directory
	unpack_probes || die "cannot write in $work" "Free some space there."
	index_probe_files
	if [ "$action" = record ]; then record "$@"; else report_available_probes; fi
	return "$exit_status"
}
