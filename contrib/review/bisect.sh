#!/bin/sh
# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
#
# Find the commit that made a file system slower. Copy this file out of the tree under test, then:
#
#   git bisect start BAD GOOD
#   git bisect run ../bisect.sh GOOD --workload ports
#
# To build in your own way, give two sides in place of GOOD. base.toml names a kernel or module built
# once from GOOD, outside the tree. candidate.toml names the one that $BUILD leaves in the tree.
#
#   git bisect run ../bisect.sh ../base.toml ../candidate.toml --workload ports

if [ $# = 0 ]; then
	echo "usage: bisect.sh {GOOD | BASE.toml CANDIDATE.toml} [OPTION]..." >&2
	exit 128
elif [ -f "$1" ] || [ "${1%.toml}" != "$1" ]; then
	sh -c "${BUILD:-make -s olddefconfig && make -s -j$(getconf _NPROCESSORS_ONLN) bzImage}" || exit 125
	base=$1
	shift
	seekscope review --base "$base" --candidate "$@"
	status=$?
else
	good=$1
	shift
	# A commit that changes nothing in the kernel that is built gets no verdict, but is as good.
	! git diff --quiet "$good...HEAD" || exit 0
	results=$(mktemp -d) || exit 128
	trap 'rm -r "$results"' EXIT
	seekscope review --git "$good..HEAD" --output "$results/review.json" "$@"
	status=$?
	! grep -qs '"same_code": true' "$results/review.json" || exit 0
fi
case $status in
0 | 1 | 125) exit $status ;;
# git would take a typing error or a missing tool for a bad commit. This stops the search instead.
*) exit 128 ;;
esac
