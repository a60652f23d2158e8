# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Selecting probes, and a file for each, by what the files' headers say and what this host offers.

# Narrow $probes to those that were asked for and apply here, and write why the others are missing.
select_probes() {
	local applicable="${disks:+io alloc }names" selected='' probe
	[ -z "$why_untraceable" ] || die "$path lies on $fs_type, which $(problem_in "$why_untraceable")" \
		"$(remedy_in "$why_untraceable")"
	[ -z "$is_nfs" ] || applicable="names nfs"
	[ "$fs_type" != zfs ] || applicable="$applicable arc"
	if [ -z "$probes" ]; then
		[ "$applicable" != names ] || die "$path lies on $fs_type, which has no disk to trace" \
			"Name a directory on a disk or on NFS."
		probes=$applicable
	fi
	for probe in $ALL_PROBES; do
		if in_list "$probe" "$probes" && in_list "$probe" "$applicable"; then
			selected=${selected:+$selected }$probe
		elif in_list "$probe" "$probes"; then
			missing "$probe" not-applicable "it does not apply to $fs_type"
		elif in_list "$probe" "$applicable"; then
			missing "$probe" not-asked "it was not asked for"
		fi
	done
	[ -n "$selected" ] || die "$path lies on $fs_type, where $probes cannot be recorded" \
		"Choose among: $applicable."
	probes=$selected
}

# Write $work/index, which has a line PROBE MODE BACKEND TIER FILE for each mode and tier of each
# probe file that applies to this file system.
index_probe_files() {
	# shellcheck disable=SC2016 # The program is awk's.
	find "$work" -type f | sort | xargs awk -v type="$fs_type" '
		function print_entries(    types, tiers, modes, tier, mode) {
			types = header["filesystems:"]
			split(header["tier:"] ? header["tier:"] : 1, tiers)
			split(header["mode:"] ? header["mode:"] : "full", modes)
			if (header["probe:"] && (!types || index(" " types " ", " " type " ")))
				for (tier in tiers)
					for (mode in modes)
						print header["probe:"], modes[mode], header["backend:"], tiers[tier], file
			split("", header)
		}
		FNR == 1 { print_entries(); file = FILENAME }
		# A header line is a comment mark, a key and a value. The first line with each key counts.
		sub(/^[ \t]*[\/*#]+ */, "") && /^(probe|backend|mode|tier|filesystems): / {
			key = $1
			sub(/^[a-z]+: +/, "")
			if (!(key in header)) header[key] = $0
		}
		END { print_entries() }' | sort -k5 >"$work/index"
}

# header_values FILE KEY: print the value of each `KEY:` line in the header of a probe file.
header_values() {
	sed -n "s|^[ $TAB]*[/*#][/*#]* *$2:  *||p" "$1"
}

# list_candidates PROBE MODE: print TIER:BACKEND:FILE for each file that could record PROBE. The
# best tier comes first, and within a tier the best back end.
list_candidates() {
	local allowed="$backends" backend probe file_mode file_backend tier file
	# A back end that the user chose is the only one tried, unless it does not have this probe at all.
	! grep -q "^$1 [a-z]* $wanted_backend " "$work/index" || allowed=$wanted_backend
	for backend in $allowed; do
		while read -r probe file_mode file_backend tier file; do
			[ "$probe $file_mode $file_backend" != "$1 $2 $backend" ] || echo "$tier:$backend:$file"
		done <"$work/index"
	done | sort -s -t : -k 1,1n
}

# check_candidate PROBE CANDIDATE: set $candidate_tier, $candidate_backend and $candidate_file. If
# it can run here, set $tracer_version. If not, set $skip_reason and fail. Its `needs:` commands run
# in this shell, as they may set its parameters.
check_candidate() {
	local job="$work/run/$1" need
	IFS=: read -r candidate_tier candidate_backend candidate_file <<END
$2
END
	if [ "$1" = io ] && [ -n "$why_no_requests" ]; then
		skip_reason=$why_no_requests
		return 1
	fi
	if ! tracer_version=$("${candidate_backend}_check" 2>&1); then
		skip_reason=$tracer_version
		return 1
	fi
	header_values "$candidate_file" needs >"$job.needs"
	while IFS= read -r need; do
		if ! eval "$need" >"$job.reason" 2>&1 </dev/null; then
			skip_reason=$(cat "$job.reason")
			skip_reason=${skip_reason:-"${candidate_file##*/} needs $need"}
			return 1
		fi
	done <"$job.needs"
}

# initial_mode PROBE: print the mode to start it in. Even in summary mode that is full for a probe
# with no summary file, as its events are far fewer than disk requests.
initial_mode() {
	if [ "$mode" = summary ] && [ -n "$(list_candidates "$1" summary)" ]; then
		echo summary
	else
		echo full
	fi
}

# why_unavailable PROBE MODE: print why no candidate could run.
why_unavailable() {
	printf '%s\n' "${skip_reason:-there is no $1 probe for $fs_type in $2 mode}"
}

# announce_probe PROBE MODE: write that $candidate_file records PROBE, what that file lacks, and
# why a better one was skipped.
announce_probe() {
	local key reason
	emit probe "$1" "$2" "$tracer_version"
	header_values "$candidate_file" lacks | while read -r key reason; do
		missing "$key" unavailable "$reason${skip_reason:+ ($(problem_in "$skip_reason"))}"
	done
}

# Write which back ends can run, and what would be tried first for each probe. Attach nothing.
report_available_probes() {
	local backend message probe probe_mode candidate
	[ "$(id -u)" = 0 ] || missing root unavailable "tracing needs root$NEWLINE${root_remedy%.}"
	for backend in $backends; do
		if message=$("${backend}_check" 2>&1); then
			fact "settings.backend.$backend" "$message"
		else
			missing "backend.$backend" unavailable "$message"
		fi
	done
	for probe in $probes; do
		probe_mode=$(initial_mode "$probe") skip_reason=
		for candidate in $(list_candidates "$probe" "$probe_mode"); do
			if check_candidate "$probe" "$candidate"; then
				announce_probe "$probe" "$probe_mode"
				continue 2
			fi
		done
		missing "$probe" unavailable "$(why_unavailable "$probe" "$probe_mode")"
	done
}
