# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Runs on a side's machine, and carries words and files between seekscope and job.sh.
#
#   relay.sh [MAILBOX]
#
# Each request is a line "WORD BYTES" on stdin, and each answer such a line on stdout. A tar file of
# BYTES follows the line or, in a guest, lies in the file or disk MAILBOX. The first request starts
# a job, and the next ones go to that job until the answer is "idle" in place of "ready".

mailbox=${1:-}
job=$(mktemp -d "${TMPDIR:-/var/tmp}/seekscope-XXXXXX") || exit
trap 'rm -rf "$job"' EXIT
trap 'exit 1' HUP INT PIPE TERM

# receive BYTES: unpack a request's files into $job.
receive() {
	if [ "$1" = 0 ]; then
		return
	elif [ -n "$mailbox" ]; then
		tar -xof "$mailbox" -C "$job"
	else
		head -c "$1" | (cd "$job" && tar -xof - && cat >/dev/null)
	fi
}

# answer WORD: send the files of $job/out, and remove them.
answer() {
	tar -cf "${mailbox:-$job/out.tar}" -C "$job/out" . || exit
	rm -f "$job"/out/*
	if [ -n "$mailbox" ]; then
		echo "$1 1"
	else
		echo "$1 $(($(wc -c <"$job/out.tar")))"
		cat "$job/out.tar"
	fi
}

# Reads job.sh's "ready" lines on stdin, and the requests on descriptor 5.
relay_turns() {
	exec 6>"$job/turns"
	while read -r _; do
		answer ready
		read -r word bytes <&5 && receive "$bytes" <&5 || exit
		echo "$word" >&6
	done
}

exec 5<&0
mkdir "$job/out"
mkfifo "$job/turns"
while answer idle && read -r _ bytes && receive "$bytes"; do
	sh "$job/job.sh" <"$job/turns" 2>"$job/stderr" 5<&- | relay_turns
	mv "$job/stderr" "$job/out"
done
