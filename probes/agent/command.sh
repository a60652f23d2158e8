# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# Running the script's COMMAND, with its times and its marks.

serve_marks() {
	while IFS= read -r _label; do
		# The clock may be coarse: its next step keeps earlier events out of the new phase.
		_before=$("${system}_now")
		_now=$_before
		while [ -n "$_now" ] && [ "$_now" = "$_before" ]; do _now=$("${system}_now"); done
		emit mark "$_now" "$_label"
		echo >"$work/run/marked"
	done 0<>"$work/run/marks"
}

run_command() {
	mkfifo "$work/run/marks" "$work/run/marked"
	cat >"$work/run/mark" <<END
printf '%s\\n' "\$*" >"$work/run/marks"
read -r _ <>"$work/run/marked"
END
	in_background serve_marks
	echo $! >"$work/run/marks.helper"
	for _word; do emit fact command.argv "$_word"; done
	_began=$(wall_clock)
	(
		exec 9>&-
		(
			cd "$origin" && umask "$origin_umask" || exit 126
			LC_ALL=$origin_locale SEEKSCOPE_MARK="sh $work/run/mark"
			export SEEKSCOPE_MARK
			exec "$@" 3>&-
		)
		status=$?
		children_times "$work/run/times" >"$work/run/cpu"
		exit $status
	)
	status=$?
	fact command.real "$(echo "$_began $(wall_clock)" | awk '{ print ($2 - $1) / 1e9 }')"
	fact command.status $status
	[ -s "$work/run/cpu" ] && read -r _user _system <"$work/run/cpu" || return 0
	fact command.user "$_user"
	fact command.sys "$_system"
}

