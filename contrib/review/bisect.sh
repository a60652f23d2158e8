#!/bin/sh
# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
#
# Find the commit that made a file system slower. Copy this file out of the tree under test, then:
#
#   git bisect start BAD GOOD
#   git bisect run ../bisect.sh ../base.toml ../candidate.toml --workload ports
#
# base.toml names a kernel or module built once from GOOD, and kept outside the tree.
# candidate.toml names the one that $BUILD leaves in the tree.

base=${1:?usage: bisect.sh BASE.toml CANDIDATE.toml [OPTION]...}
candidate=${2:?usage: bisect.sh BASE.toml CANDIDATE.toml [OPTION]...}
shift 2

sh -c "${BUILD:-make -s olddefconfig && make -s -j$(getconf _NPROCESSORS_ONLN) bzImage}" || exit 125

seekscope review --base "$base" --candidate "$candidate" "$@"
status=$?
case $status in
0 | 1 | 125) exit $status ;;
# git would take a typing error or a missing tool for a bad commit. This stops the search instead.
*) exit 128 ;;
esac
