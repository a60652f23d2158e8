# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Writing the spool, which is descriptor 3.

TAB='	'
NEWLINE='
'

# Set $escaped to $1 as a field of the line protocol.
escape() {
	case $1 in
	*[!\ -~]* | *\\*)
		escaped=
		for _byte in $(printf %s "$1" | od -An -v -to1); do
			escaped=$escaped\\$_byte
		done
		;;
	*) escaped=$1 ;;
	esac
}

# emit TAG FIELD...
emit() {
	_line=$1
	shift
	for _field; do
		escape "$_field"
		_line=$_line$TAB$escaped
	done
	printf '%s\n' "$_line" >&3
}

# fact KEY VALUE: an empty value is unknown, and is left out.
fact() {
	[ -z "${2-}" ] || emit fact "$1" "$2"
}

# Tell a person who runs the script. The recorder has its own messages.
say() {
	[ -n "$controlled" ] || printf '%s\n' "$1" >&2
}

# warn CODE SENTENCE [PROBE]: the codes are those of capture/notices.py.
warn() {
	emit warning "$2" "$1" "${3-}"
	say "$2"
}

# missing KEY CODE REASON: a second line of REASON is its remedy.
missing() {
	emit missing "$1" "${3%%"$NEWLINE"*}" "$2" "$(printf '%s\n' "$3" | sed -n 2p)"
}

# die PROBLEM [REMEDY]: the remedy may also be a second line of PROBLEM.
die() {
	case $1 in *"$NEWLINE"*) set -- "${1%%"$NEWLINE"*}" "${1#*"$NEWLINE"}" ;; esac
	[ -z "$controlled" ] || emit error "$1" "${2-}"
	[ -z "$unused_spool" ] || rm -f -- "$unused_spool"
	say "seekscope: $1${2:+. $2}"
	exit 2
}

have() {
	command -v "$1" >/dev/null 2>&1
}

# among WORD LIST
among() {
	case " $2 " in *" $1 "*) return 0 ;; esac
	return 1
}
