# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Running the script's COMMAND, and recording its times and its marks.

# A helper: write a `mark` line for each label that comes through the FIFO `marks`, then
# acknowledge it through `marked`.
serve_marks() {
	local label received now
	while IFS= read -r label; do
		# The clock may be coarse. Waiting for its next step keeps earlier events out of the new phase.
		received=$("${system}_now")
		now=$received
		while [ -n "$now" ] && [ "$now" = "$received" ]; do now=$("${system}_now"); done
		emit mark "$now" "$label"
		echo >"$work/run/marked"
	done 0<>"$work/run/marks" # Opened for writing too, so that it never reaches end of file.
}

# Write the script that $SEEKSCOPE_MARK runs, and start the helper that answers it.
start_mark_server() {
	mkfifo "$work/run/marks" "$work/run/marked"
	cat >"$work/run/mark" <<END
printf '%s\\n' "\$*" >"$work/run/marks"
read -r _ <>"$work/run/marked"
END
	start_helper serve_marks
}

# emit_argv WORD...: write COMMAND's words, empty ones included.
emit_argv() {
	local word
	for word; do emit fact command.argv "$word"; done
}

# emit_command_result START: write the status and the times of a COMMAND that began at START.
emit_command_result() {
	local user_seconds system_seconds
	fact command.real "$(echo "$1 $(now_or_date)" | awk '{ print ($2 - $1) / 1e9 }')"
	fact command.status "$exit_status"
	[ -s "$work/run/cpu" ] && read -r user_seconds system_seconds <"$work/run/cpu" || return 0
	fact command.user "$user_seconds"
	fact command.sys "$system_seconds"
}

# run_command COMMAND...: run it with the user's directory, umask and locale, and set $exit_status.
run_command() {
	local command_start
	start_mark_server
	emit_argv "$@"
	command_start=$(now_or_date)
	# COMMAND is the only child of the outer subshell, so its children's CPU time is COMMAND's.
	(
		exec 9>&-
		(
			cd "$original_directory" && umask "$original_umask" || exit 126
			LC_ALL=$original_locale SEEKSCOPE_MARK="sh $work/run/mark"
			export SEEKSCOPE_MARK
			exec "$@" 3>&-
		)
		exit_status=$?
		children_cpu_seconds "$work/run/times" >"$work/run/cpu"
		exit "$exit_status"
	)
	exit_status=$?
	emit_command_result "$command_start"
}
