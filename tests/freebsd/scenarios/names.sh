# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# Look up 211 cold names and 211 missing ones twice each, and take 53 steps through "..".

new_ufs -U
mkdir "$mnt/include"
(cd "$mnt/include" && seq -f here%g 211 | xargs touch)
empty_caches
record names "-p names" '
	cd include
	for _ in 1 2; do
		stat $(seq -f here%g 211) $(seq -f absent%g/below 211) >/dev/null 2>&1 || :
	done
	stat $(seq 53 | sed "s/.*/../") >/dev/null'
