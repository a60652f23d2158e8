# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2154 # common.sh sets the variables.
#
# List the probes of the providers and file systems that the programs use.

kldload -n ext2fs
dtrace -l | awk 'NR == 1 || $2 ~ /^(dtrace|io|vfs|profile)$/ ||
	$2 == "fbt" && $4 ~ /^(ffs_|ext2_|cache_|newnfs_|allocbuf)/' >"$out/listing"
