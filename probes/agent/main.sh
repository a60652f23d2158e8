# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# The agent's command line. `defaults` and `unpack_probes` are written when the script is made.

usage() {
	cat <<END
Usage: sh SCRIPT [OPTION]... [PATH] [-- COMMAND...]

Record the file system that holds PATH${path:+ ($path)} into a spool, which
\`seekscope report\` reads on any machine. Run it as root. Ctrl-C ends the recording.

  -o FILE     the spool to write ($spool)
  -d SECONDS  the longest that it records, or 0 for no limit
  -p LIST     probes, among io,alloc,names,nfs
  -b NAME     back end ($wanted_backend)
  -m MODE     auto, full or summary ($mode)
  -f          replace an existing spool

COMMAND can start a phase with: \$SEEKSCOPE_MARK LABEL
END
}

# Set the options, and $consumed to the count of arguments before COMMAND.
parse_arguments() {
	consumed=$#
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		case $1 in
		-h | --help) usage && exit ;;
		-f) force=yes ;;
		-[odpbm])
			[ $# -gt 1 ] || die "$1 needs a value" "-h lists the options."
			set_option "$1" "$2"
			shift
			;;
		-*) die "there is no option $1" "-h lists the options." ;;
		*)
			[ -z "${path_given-}" ] || die "there is more than one PATH" "Put -- before a command."
			path=$1 path_given=yes
			;;
		esac
		shift
	done
	[ $# = 0 ] || consumed=$((consumed - $# + 1))
	[ -n "$path" ] || die "no PATH was given" "Name a directory on the file system to trace."
}

set_option() {
	case $1 in
	-o) spool=$2 ;;
	-b) wanted_backend=$2 ;;
	-d)
		duration=${2%s}
		case $duration in '' | *[!0-9]* | 0?*) die "$2 is not a whole number of seconds" ;; esac
		;;
	-m)
		mode=$2
		among "$mode" "auto full summary" || die "there is no mode $2" "Use auto, full or summary."
		;;
	-p)
		probes=$(echo "$2" | tr , ' ')
		for _probe in $probes; do
			among "$_probe" "io alloc names nfs" ||
				die "there is no probe $_probe" "Choose among io, alloc, names and nfs."
		done
		;;
	esac
}

open_spool() {
	case $spool in /*) ;; *) spool=$PWD/$spool ;; esac
	if [ -n "${force-}" ] && { [ -f "$spool" ] || [ -L "$spool" ]; }; then
		rm -f "$spool"
	fi
	if [ -e "$spool" ] || [ -L "$spool" ]; then
		die "$spool exists" "Pass -f to replace it, or -o to name another file."
	fi
	set -C
	{ command exec 3>"$spool"; } 2>/dev/null || die "cannot write $spool" "Choose another with -o."
	set +C
	unused_spool=$spool
}

check_path() {
	[ -e "$path" ] || die "cannot find $path" "Name a directory on the file system to trace."
	[ -d "$path" ] || [ -f "$path" ] ||
		die "$path is not a directory" "Name a directory on the file system to trace."
	case $path in /*) ;; *) path=$PWD/$path ;; esac
}

check_root() {
	[ "$(id -u)" = 0 ] || die "tracing needs root" "$root_remedy"
}

device_of() {
	df -P "$1" | awk 'END { print $1 }'
}

describe() {
	system=$(uname -s | tr '[:upper:]' '[:lower:]')
	have "${system}_describe" || die "cannot trace $(uname -s)" "seekscope traces Linux and FreeBSD."
	fact path "$path"
	fact host.name "$(uname -n)"
	fact host.system "$(uname -s)"
	fact host.kernel "$(uname -r)"
	fact host.machine "$(uname -m)"
	fact host.cpus "$(getconf _NPROCESSORS_ONLN 2>/dev/null)"
	"${system}_describe"
}

record() {
	check_root
	if [ "$wanted_backend" != auto ]; then
		version=$("${wanted_backend}_check" 2>&1) || die "$version"
	fi
	if [ -n "$controlled" ]; then
		exec 5<&0
		in_background listen
		exec 5<&-
		echo $! >"$work/run/listen.helper"
	elif [ "$(device_of "$path")" = "$(device_of "$spool")" ]; then
		warn spool-traced "The spool lay on the traced file system, so the trace includes its writes."
	fi
	rate=0
	if [ "$mode" = auto ] && among io "$probes"; then
		first_rate
	fi
	start_probes
	unused_spool=
	fact started "$(date -u +%Y-%m-%dT%H:%M:%SZ)"
	emit start "$("${system}_now")"
	say "Recording$probes on $path into $spool. Ctrl-C stops."
	: "${duration:=$(($# ? command_seconds : idle_seconds))}"
	in_background tick
	echo $! >"$work/run/tick.helper"
	in_background guard
	_guard=$!
	echo $_guard >"$work/run/guard.helper"
	if [ $# -gt 0 ]; then
		run_command "$@"
		: >"$work/run/stop"
	fi
	# A signal ends the wait, but not the guard.
	until wait $_guard || ! kill -0 $_guard 2>/dev/null; do :; done
}

main() {
	origin=$PWD origin_umask=$(umask) origin_locale=${LC_ALL-} status=0 unused_spool='' disks=''
	export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"
	umask 077
	defaults
	parse_arguments "$@"
	shift $consumed
	if [ -n "$controlled" ]; then
		exec 3>&1
	else
		# These come first, so that a slip with -f does not cost the old spool.
		check_path && check_root && open_spool
	fi
	emit seekscope-spool 1
	check_path
	describe
	[ "$action" != describe ] || return 0
	[ "$wanted_backend" = auto ] || among "$wanted_backend" "$backends" ||
		die "there is no back end $wanted_backend on $(uname -s)" "Choose among: $backends."
	# Nothing may keep PATH busy: a workload is free to unmount it.
	cd / || return
	choose_probes
	make_work_directory
	unpack_probes || die "cannot write in $work" "Free some space there."
	index_probes
	"$action" "$@"
	return $status
}
