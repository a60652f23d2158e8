# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC3040 # POSIX has had pipefail since 2024.
#
# FreeBSD's copier, with the steps and records of main.py. Its arguments are TREE and DESTINATION.

set -u -o pipefail
export LC_ALL=C PATH=/bin:/sbin:/usr/bin:/usr/sbin
unset TAR_READER_OPTIONS TAR_WRITER_OPTIONS CDPATH BLOCKSIZE
umask 022
tree=$1 work='' stage='' tars=''

say() { printf '%s\0%s\0%s\0' "$1" "${2-}" "${3-}" || exit 2; }

# The record of a failure is written after the clean-up, as its reader then ends this script.
fail() {
	clean_up
	say "$@"
	exit 2
}

clean_up() {
	trap '' HUP INT TERM PIPE
	trap - EXIT
	# shellcheck disable=SC2086 # There are two.
	[ -z "$tars" ] || { kill $tars; wait; }
	if [ -n "$stage" ]; then # It is the working directory, whatever has become of its name.
		find -x . -mindepth 1 -exec chflags -h 0 {} +
		find -x . -mindepth 1 -delete
		rmdir "$stage" || (say left "$stage")
	fi
	if [ -n "$work" ]; then
		umount -f "$work/tree"
		rmdir "$work/tree"
		rm -f "$work/pipe" "$work/errors" "$work/inodes" "$work/writers"
		rmdir "$work"
	fi
}

# Set $real to the path of a directory. The dot keeps a newline at the end of its name.
resolve() { real=$(cd -P -- "$1/" && pwd -P && echo .) && real=${real%??}; }

exists() { [ -e "$1" ] || [ -L "$1" ]; }

# tar reports some losses only as warnings, so any message is a failure.
check_errors() {
	[ ! -s "$work/errors" ] || fail failed "$tree" "$(head -n 1 "$work/errors")"
}

# fail_at KIND DETAIL TEST...: fail at the first entry that passes find's TEST.
fail_at() {
	kind=$1 detail=$2
	shift 2
	found=$(cd "$work/tree" && find . "$@" -print -quit)
	[ -z "$found" ] || fail "$kind" "$tree${found#.}" "$detail"
}

# Print each entry of the tree in stat's format $1.
list() (cd "$work/tree" && find . -exec stat -f "$1" {} +) 2>>"$work/errors"

list_inodes() { list '%i %Fc %FB %b %l %z %Sp'; }

# Print a tree's metadata for comparing, because tar can lose some without a word.
metadata() (
	cd "$1" || exit
	find -s . -exec stat -f '%N %p %u %g %Fm %f' {} +
	find -s . ! -type d -exec stat -f '%z %Y' {} +
	find -s . '(' -type f -o -type d -o -type p ')' -acl -exec getfacl -n {} +
	find -s . -type d -exec getfacl -dnq {} + 2>/dev/null | grep .
) 2>>"$work/errors"

# on_copies TEST VALUE COMMAND...: run COMMAND on the copies of the entries that pass find's TEST.
on_copies() {
	(cd "$work/tree" && find . "$1" "$2" -print0) | (cd "./$missing" && shift 2 && xargs -0 "$@")
}

# tar drops these mode bits where there is an ACL, mixes up flags, and leaves the top's times.
finish_copy() {
	for bit in u+s g+s +t; do
		on_copies -perm -$bit chmod -h $bit
	done
	# chmod replaces an NFSv4 ACL. Put the old entries first, and remove those that follow them.
	# shellcheck disable=SC2016 # The inner shell expands these.
	[ "$(getconf ACL_NFS4 .)" != 1 ] || on_copies -perm +7000 sh -c 'for name; do
		acl=$(getfacl -nq "$0/$name" | tr -d " ") && count=$(echo "$acl" | grep -c .) &&
			setfacl -a0 "$acl" $(getfacl -q "$name" | sed "s/.*/-x $count/") "$name"
	done' "$work/tree"
	touch -r "$work/tree" "./$missing"
	list '%Of %Sf' | sort -u | while read -r number names; do
		[ "$names" != - ] || names=nouarch # To find, this means no flags at all.
		on_copies -flags "$names" chflags -h "$number"
	done
} 2>>"$work/errors"

# Print the mount points, each after its source and a tab. Arguments go to mount.
mounts() { mount "$@" | sed 's| on /|	/|; s| ([^(]*)$||'; }

check_writers() {
	# A jail may write through a nullfs mount, which has a device number of its own.
	set -- "$tree"
	while IFS='	' read -r source point; do
		case $tree/ in "${source%/}"/*) set -- "$@" "$point" ;; esac
		case $source in "$tree"/*) set -- "$@" "$point" ;; esac
	done <<EOF
$(mounts -t nullfs | grep . || echo none)
EOF
	fstat -fmn "$@" >"$work/writers" || fail failed "$tree" "fstat cannot list the open files"
	writer=$(awk 'NR == FNR { if ($NF ~ /^r?w$/) pid[$(NF - 3)] = $(NF - 6) " (" $2 ")"; next }
		$1 in pid && $7 ~ /^-/ { print $1, pid[$1]; exit }' "$work/writers" "$work/inodes")
	[ -z "$writer" ] || fail_at writer "${writer#* }" -inum "${writer%% *}"
}

# Set the KiB and inodes that are free where the copy goes.
measure_free() {
	read -r _ _ _ free _ _ free_inodes _ <<EOF
$(df -ki . | sed -En '2s/.*(( +-?[0-9]+){3} +-?[0-9]+%( +[0-9]+){2}).*/-\1/p')
EOF
}

trap clean_up EXIT
trap 'fail stopped "$tree"' HUP INT TERM PIPE

[ "$(id -u)" = 0 ] || fail not-root
case $1 in /*) ;; *) tree=$PWD/$1 ;; esac
resolve "$tree" || fail no-tree "$1" "there is no such directory"
tree=$real

case $2 in /*) parent=$2 ;; *) parent=$PWD/$2 ;; esac
missing=''
until exists "$parent/" || exists "$parent"; do
	name=${parent##*/} parent=${parent%/*}
	case $name in
	..) fail no-parent "$2" "No such file or directory" ;;
	'' | .) ;;
	*) first=$name missing=$name${missing:+/}$missing ;;
	esac
done
[ -n "$missing" ] || fail exists "$2"
resolve "$parent" || fail no-parent "$2" "Not a directory"
parent=${real%/} destination=${real%/}/$missing
case $destination in "${tree%/}"/*) fail inside "$destination" ;; esac
cd "$parent/" || fail no-parent "$2" "Not a directory"

# A nullfs mount shows the tree read-only, and without the mounts below it.
case $(realpath /tmp)/ in "$tree"/*) base=/var/run ;; *) base=/tmp ;; esac
work=$(mktemp -d $base/seekscope.XXXXXX) || fail failed "$tree" "no temporary directory"
mkdir "$work/tree" && mount -t nullfs -o ro,nocache "$tree" "$work/tree" 2>"$work/errors"
check_errors

list_inodes >"$work/inodes"
check_errors
# The same directory may have another path and device number, through nullfs.
! grep -q "^$(stat -f '%i %Fc %FB ' .)" "$work/inodes" || fail inside "$destination"
fail_at socket '' -type s
fail_at locked '' -maxdepth 0 -flags +schg,uchg,sappnd,uappnd,sunlnk,uunlnk
check_writers
read -r files directories inodes total bytes linked linked_inode <<EOF
$(awk '{ is_directory = $7 ~ /^d/; directories += is_directory }
	!is_directory && $5 > 1 { if ($1 in outside) { outside[$1]--; next } outside[$1] = $5 - 1 }
	{ inodes++; kib += $4 / 2; if ($7 ~ /^-/) bytes += $6 < $4 * 512 ? $6 : $4 * 512 }
	END {
		for (inode in outside) if (outside[inode]) { linked++; example = inode }
		printf "%d %d %d %.0f %.0f %d %s\n", NR - directories, directories, inodes, kib, bytes,
			linked, example
	}' "$work/inodes")
EOF
measure_free
needed=$((total * 105 / 100 + 1024))
[ $needed -le "$free" ] || fail no-space "$destination" "$((needed * 1024)) $((free > 0 ? free * 1024 : 0))"
needed=$((inodes * 105 / 100 + 16))
[ $needed -le "$free_inodes" ] || fail no-inodes "$destination" "$needed $free_inodes"

name=$(mktemp -d seekscope-partial-XXXXXXXX 2>&1) || fail no-parent "$destination" "${name##*: }"
cd -P "$name" || fail replaced "$parent/$name"
if [ "$(pwd -P)" != "$parent/$name" ] || [ "$(stat -f %u .)" != 0 ] || [ -n "$(ls -A)" ]; then
	fail replaced "$parent/$name"
fi
stage=$parent/$name
# Drop inherited ACLs. Each command fails on a file system that lacks its kind.
setfacl -k . 2>/dev/null
setfacl -bn . 2>/dev/null || setfacl -b . 2>/dev/null
{ chmod 700 . && mkdir -p "./$missing" && mkfifo "$work/pipe"; } 2>"$work/errors"
check_errors

keep='--acls --xattrs --no-fflags --numeric-owner'
# shellcheck disable=SC2086 # These are several words.
{
	tar -cf - --format pax --options hdrcharset=BINARY $keep -C "$work/tree" . >"$work/pipe" &
	reader=$!
	tar -xpf - $keep -C "./$missing" <"$work/pipe" &
	tars="$reader $!"
} 2>>"$work/errors"
free_before=$free
while kill -0 $! 2>/dev/null && [ ! -s "$work/errors" ]; do
	measure_free
	say progress '' "$((free_before - free)) $total"
	sleep 0.2
done
check_errors
if ! { wait $! && wait $reader; }; then
	fail failed "$tree" "tar failed"
fi
tars=''
finish_copy

sync
find . '(' -type f -o -type d ')' -exec fsync {} + 2>>"$work/errors"
original=$(metadata "$work/tree" | sha256) copied=$(metadata "./$missing" | sha256)
if ! changed=$(list_inodes | diff "$work/inodes" -); then
	inode=$(echo "$changed" | awk '/^</ { print $2; exit }')
	fail_at changed '' -inum "${inode:-0}"
	fail changed "$tree"
fi
check_errors
[ "$original" = "$copied" ] || fail failed "$tree" "tar did not keep every mode, ACL and time"
check_writers
say progress '' "$total $total"

trap '' HUP INT TERM
exists "../$first" || mv -n "./$first" .. 2>"$work/errors"
check_errors
! exists "./$first" || fail exists "$parent/$first"
# A new parent changes a directory's times.
{ touch -chr "$work/tree" "../$first" && fsync "../$first" ..; } 2>"$work/errors"
check_errors

[ "$linked" = 0 ] || {
	found=$(cd "$work/tree" && find . -inum "$linked_inode" -print -quit)
	say linked "$tree${found#.}" "$linked"
}
clean_up
aside=$tree.old number=0
while exists "$aside"; do aside=$tree.old$((number += 1)); done
while IFS='	' read -r _ point; do
	case $point in "$tree") aside='' ;; "$tree"/*) say mount "$point" ;; esac
done <<EOF
$(mounts)
EOF
say tree "$tree"
[ -z "$aside" ] || say aside "$aside"
say copied "$destination" "$files $directories $bytes"
