# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The bcc back end, for disk requests only. docs/line-protocol.md says what a back end defines.

# Print the requests a second up to which tracing each is cheap.
bcc_max_rate() {
	echo 500000
}

# Print the path of the system's Python, or fail. bcc is a system package, so no virtualenv has it.
bcc_python() {
	if [ -x /usr/bin/python3 ]; then echo /usr/bin/python3; else command -v python3; fi
}

# Print bcc's version, or print the problem and its remedy and fail.
bcc_check() {
	local python
	if ! python=$(bcc_python); then
		echo "bcc is not installed${NEWLINE}Install it (Debian: apt install python3-bpfcc)"
		return 1
	fi
	# Write no bytecode (B), and ignore the user's variables (E) and packages (s).
	"$python" -BEs "$work/bcc/tracer.py" --check
}

# bcc_run PROBE FILE PARAMETER...: exec the tracer, which writes straight to the spool.
bcc_run() {
	shift
	exec_with_tracefs "$(bcc_python)" -BEs "$work/bcc/tracer.py" --descriptor 3 "$@"
}
