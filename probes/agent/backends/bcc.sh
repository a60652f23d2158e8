# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2034,SC2154 # The parts of the agent share variables.
#
# bcc, for disk requests only. It is a package of the system's Python, never of a virtualenv.

bcc_max_rate=500000

bcc_python() {
	if [ -x /usr/bin/python3 ]; then echo /usr/bin/python3; else command -v python3; fi
}

bcc_check() {
	if ! _python=$(bcc_python); then
		echo "bcc is not installed${NEWLINE}Install it (Debian: apt install python3-bpfcc)"
		return 1
	fi
	"$_python" -BEs "$work/bcc/tracer.py" --check
}

bcc_run() {
	exec_traced "$(bcc_python)" -BEs "$work/bcc/tracer.py" --descriptor 3 "$@"
}
