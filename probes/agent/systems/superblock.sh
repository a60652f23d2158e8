# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Reading $superblock and writing a file system's geometry, on any system.

# little_endian OFFSET: print the 32-bit number at that byte of $superblock.
little_endian() {
	local offset="$1"
	# shellcheck disable=SC2086 # One argument for each byte.
	set -- $superblock && shift "$offset" && echo $(($1 | $2 << 8 | $3 << 16 | $4 << 24))
}

# big_endian OFFSET: likewise, with the highest byte first.
big_endian() {
	local offset="$1"
	# shellcheck disable=SC2086 # One argument for each byte.
	set -- $superblock && shift "$offset" && echo $(($4 | $3 << 8 | $2 << 16 | $1 << 24))
}

# ext_field NAME: print the field s_NAME of an ext2, ext3 or ext4 superblock.
ext_field() {
	case $1 in
	inodes_count) little_endian 0 ;;
	blocks_count_lo) little_endian 4 ;;
	first_data_block) little_endian 20 ;;
	log_cluster_size) little_endian 28 ;;
	blocks_per_group) little_endian 32 ;;
	inodes_per_group) little_endian 40 ;;
	magic) echo $(($(little_endian 56) & 0xffff)) ;;
	rev_level) little_endian 76 ;;
	inode_size) echo $(($(little_endian 88) & 0xffff)) ;;
	feature_compat) little_endian 92 ;;
	feature_incompat) little_endian 96 ;;
	feature_ro_compat) little_endian 100 ;;
	journal_dev) little_endian 228 ;;
	esac
}

# emit_ext_geometry INODE_BYTES INODE_CHUNK_BYTES: write an ext superblock's geometry, and set
# $fs_bytes.
emit_ext_geometry() {
	local groups group_bytes
	groups=$(($(ext_field inodes_count) / $(ext_field inodes_per_group)))
	group_bytes=$(($(ext_field blocks_per_group) * block_bytes))
	emit_geometry "$groups" "$group_bytes" "$(ext_field inodes_per_group)" 1 \
		$(($(ext_field first_data_block) * block_bytes)) "$1" "$2"
	# The high half of the block count lies past the bytes that were read. It is the least that
	# reaches the last group.
	fs_bytes=$(($(ext_field blocks_count_lo) * block_bytes))
	while [ "$fs_bytes" -le $(((groups - 1) * group_bytes)) ]; do
		fs_bytes=$((fs_bytes + (block_bytes << 32)))
	done
}

# emit_geometry VALUE...: write the facts of the manifest's geometry, in the order of these keys.
emit_geometry() {
	local key
	for key in groups group_bytes inodes_per_group first_inode first_offset inode_bytes \
		inode_chunk_bytes; do
		fact "filesystem.geometry.$key" "$1"
		shift
	done
}
