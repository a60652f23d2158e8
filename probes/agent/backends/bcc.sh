# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# The bcc back end. docs/line-protocol.md says what a back end defines.

# Print the events a second up to which tracing each is cheap.
bcc_max_rate() {
	echo 500000
}

# Print the path of a Python of 3.8 or later that has bcc, or else of any such Python, or fail. bcc
# is a system package, so no virtualenv has it.
bcc_python() {
	local python usable=''
	for python in /usr/bin/python3 /usr/bin/python3.[1-9][0-9] /usr/bin/python3.[89] \
		"$(command -v python3)"; do
		case $("$python" -BEsc 'import importlib.util as u, sys
print(sys.version_info >= (3, 8), bool(u.find_spec("bcc")))' 2>/dev/null) in
		"True True") echo "$python" && return ;;
		"True False") usable=${usable:-$python} ;;
		esac
	done
	[ -n "$usable" ] && echo "$usable"
}

# Print bcc's version, or print the problem and its remedy and fail.
bcc_check() {
	local python
	if ! python=$(bcc_python); then
		echo "bcc needs Python 3.8 or later, and there is none"
		echo "Install both (Debian: apt install python3-bpfcc), or else bpftrace"
		return 1
	fi
	# Write no bytecode (B), and ignore the user's variables (E) and packages (s).
	"$python" -BEs "$work/bcc/tracer.py" --check
}

# bcc_run PROBE FILE PARAMETER...: exec the tracer, which writes straight to the spool.
bcc_run() {
	local count_file="$work/run/$1.count"
	shift
	exec_with_tracefs "$(bcc_python)" -BEs "$work/bcc/tracer.py" \
		--descriptor 3 --count-file "$count_file" "$@"
}
