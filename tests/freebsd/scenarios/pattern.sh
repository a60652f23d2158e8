# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2154 # common.sh sets variables; workloads expand their own.
#
# Read 101 pieces of 4 KiB, with 8 KiB skipped between them, in summary mode. Then lose events.

new_ufs -U
empty_caches
record summary "-m summary -p io" '
	for piece in $(seq 0 100); do
		dd if="$device" of=/dev/null bs=4k count=1 skip=$((piece * 3)) 2>/dev/null
	done'

sed 's/bufsize=8m/bufsize=16k/' agent >small && mv small agent
record drops "-m full -p io" 'dd if="$device" of=/dev/null bs=512 count=2003'
