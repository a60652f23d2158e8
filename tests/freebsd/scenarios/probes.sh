# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2154 # common.sh sets the variables.
#
# List the probes of the providers and file systems that the programs use.

kldload -n ext2fs zfs
dtrace -l | awk 'NR == 1 || $2 ~ /^(dtrace|io|vfs|profile)$/ || $NF == "arc-miss" ||
	$2 == "fbt" && $4 ~ /^(arc_read|dbuf_write|dmu_object_alloc|dsl_dataset_block|dsl_free|zfs_.*(node|write)|zio_alloc)/ ||
	$2 == "fbt" && $4 ~ /^(ffs_|ext2_|cache_|newnfs_|allocbuf)/' >"$out/listing"
