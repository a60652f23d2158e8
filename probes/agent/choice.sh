# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Choosing probe files by what their headers say and what this host offers.

# Write one line per probe file to $work/index: PROBE MODE BACKEND TIER FILE.
index_probes() {
	# shellcheck disable=SC2016
	find "$work" -type f | sort | xargs awk -v type="$fs_type" '
		function flush(    count, each, i) {
			count = split(h["mode:"] ? h["mode:"] : "full", each)
			if (h["probe:"] && (!h["filesystems:"] || index(" " h["filesystems:"] " ", " " type " ")))
				for (i = 1; i <= count; i++)
					print h["probe:"], each[i], h["backend:"], h["tier:"] ? h["tier:"] : 1, file
			split("", h)
		}
		FNR == 1 { flush(); file = FILENAME }
		sub(/^[ \t]*[\/*#]+ */, "") && /^(probe|backend|mode|tier|filesystems): / {
			key = $1
			sub(/^[a-z]+: +/, "")
			if (!(key in h)) h[key] = $0
		}
		END { flush() }' | sort -k4,4n -k5 >"$work/index"
}

# header FILE KEY: print the value of each such line.
header() {
	sed -n "s|^[ $TAB]*[/*#][/*#]* *$2:  *||p" "$1"
}

# candidates PROBE MODE: print BACKEND:FILE for each file, best first.
candidates() {
	_order=$backends
	if [ "$wanted_backend" != auto ]; then
		# A chosen back end has no stand-in, except for questions that it never answers.
		_order=$wanted_backend
		grep -q "^$1 [a-z]* $wanted_backend " "$work/index" || [ "$1" = io ] ||
			[ "$wanted_backend" != bcc ] || _order=$backends
	fi
	for _backend in $_order; do
		while read -r _probe _mode _by _ _file; do
			[ "$_probe $_mode $_by" != "$1 $2 $_backend" ] || echo "$_backend:$_file"
		done <"$work/index"
	done
}

# Can $file run on $backend? If so set $version, and if not $reason. $job names scratch files.
usable() {
	if [ "$probe" = io ] && [ -n "${no_requests-}" ]; then
		reason=$no_requests
		return 1
	fi
	if ! version=$("${backend}_check" 2>&1); then
		reason=$version
		return 1
	fi
	header "$file" needs >"$job.needs"
	while IFS= read -r _need; do
		if ! eval "$_need" >"$job.reason" 2>&1 </dev/null; then
			reason=$(cat "$job.reason")
			reason=${reason:-"${file##*/} needs $_need"}
			return 1
		fi
	done <"$job.needs"
}

# Summary mode takes events for the questions that have no summary, as they are far fewer.
first_mode() {
	if [ "$mode" = summary ] && { [ "$probe" = io ] || [ -n "$(candidates "$probe" summary)" ]; }; then
		echo summary
	else
		echo full
	fi
}

no_candidate() {
	echo "there is no $probe probe for $fs_type in $probe_mode mode"
}

# Name what the chosen $file cannot record. $1 is why better files were passed over, if any were.
announce() {
	emit probe "$probe" "$probe_mode" "$version"
	header "$file" lacks | while read -r _key _why; do
		missing "$_key" unavailable "$_why${1:+ (${1%%"$NEWLINE"*})}"
	done
}

# Set $probes to those that were asked for and apply, and name the others.
choose_probes() {
	case $fs_type in
	nfs*) _apply="names nfs" ;;
	nullfs) die "$path lies on nullfs, which leaves its lookups and requests to another file system" \
		"Name the directory that it shows." ;;
	*) _apply="${disks:+io alloc }names" ;;
	esac
	if [ -z "$probes" ]; then
		[ "$_apply" != names ] || die "$path lies on $fs_type, which has no disk to trace" \
			"Name a directory on a disk or on NFS."
		probes=$_apply
	fi
	_chosen=
	for _probe in io alloc names nfs; do
		if ! among "$_probe" "$probes"; then
			! among "$_probe" "$_apply" || missing "$_probe" not-asked "it was not asked for"
		elif among "$_probe" "$_apply"; then
			_chosen="$_chosen $_probe"
		else
			missing "$_probe" not-applicable "it does not apply to $fs_type"
		fi
	done
	[ -n "$_chosen" ] || die "$path lies on $fs_type, where $probes cannot be recorded" \
		"Choose among: $_apply."
	probes=$_chosen
}

# Say what would be tried first for each probe, and attach nothing.
survey() {
	[ "$(id -u)" = 0 ] || missing root unavailable "tracing needs root$NEWLINE${root_remedy%.}"
	for backend in $backends; do
		if version=$("${backend}_check" 2>&1); then
			fact "settings.backend.$backend" "$version"
		else
			missing "backend.$backend" unavailable "$version"
		fi
	done
	for probe in $probes; do
		job=$work/run/$probe probe_mode=$(first_mode) reason=
		for _candidate in $(candidates "$probe" "$probe_mode"); do
			backend=${_candidate%%:*} file=${_candidate#*:}
			if usable; then
				announce "$reason"
				continue 2
			fi
		done
		missing "$probe" unavailable "${reason:-$(no_candidate)}"
	done
}
