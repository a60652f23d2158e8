# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Writing the spool (docs/line-protocol.md) and messages, and small helpers for text.

# escape TEXT: set $escaped to TEXT as a field of the line protocol. If it holds a backslash or
# anything but printable ASCII, every byte becomes \NNN.
escape() {
	local byte
	case $1 in
	*[!\ -~]* | *\\*)
		escaped=
		for byte in $(printf %s "$1" | od -An -v -to1); do
			escaped=$escaped\\$byte
		done
		;;
	*) escaped=$1 ;;
	esac
}

# emit TAG FIELD...: write a line to the spool. It is one write, as other processes write there too.
emit() {
	local line="$1" field
	shift
	for field; do
		escape "$field"
		line=$line$TAB$escaped
	done
	printf '%s\n' "$line" >&3
}

# fact KEY VALUE: write a field of the manifest, unless VALUE is empty, which means unknown.
fact() {
	[ -z "${2-}" ] || emit fact "$1" "$2"
}

# tell_user TEXT: print TEXT on stderr, unless `seekscope` runs the agent and prints its own.
tell_user() {
	[ -n "$controlled" ] || printf '%s\n' "$1" >&2
}

# warn CODE TEXT [PROBE]: write a notice, and show it. capture/notices.py lists the codes.
warn() {
	emit warning "$2" "$1" "${3-}"
	tell_user "$2"
}

# missing KEY CODE MESSAGE: write that KEY is not recorded. MESSAGE is the reason, and may have a
# remedy on a second line.
missing() {
	emit missing "$1" "$(problem_in "$3")" "$2" "$(remedy_in "$3")"
}

# die PROBLEM [REMEDY]: report an error, remove a spool that holds no recording, and exit.
die() {
	[ -z "$controlled" ] || emit error "$1" "${2-}"
	[ -z "$unused_spool" ] || rm -f -- "$unused_spool"
	tell_user "seekscope: $1${2:+. $2}"
	exit 2
}

# problem_in MESSAGE: print its first line.
problem_in() {
	printf '%s\n' "$1" | sed -n 1p
}

# remedy_in MESSAGE: print what follows its first line.
remedy_in() {
	printf '%s\n' "$1" | sed 1d
}

# has_command NAME: succeed if NAME is a program or a function.
has_command() {
	command -v "$1" >/dev/null 2>&1
}

# in_list WORD LIST: succeed if WORD is in LIST, whose words are separated by spaces.
in_list() {
	case " $2 " in *" $1 "*) return 0 ;; esac
	return 1
}
