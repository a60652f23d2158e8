# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh disable=SC2016,SC2086 # The inner shell expands; lists are several words.
#
# One recording of a ZFS pool of the KIND that $1 names, on Linux or FreeBSD. It runs as root, beside
# the product's script `agent` and a tar file `input`. Its results are the files in out/.

set -eu
here=$PWD out=$PWD/out mnt=/tmp/seekscope-zfs pool=seekscope-test kind=$1 made=''
export here out mnt pool kind
mkdir -p "$out" "$mnt"

clean_up() {
	set +e
	cd / && zpool destroy -f $pool
	for disk in $made; do losetup -d "$disk" 2>/dev/null || mdconfig -du "$disk"; done
	rmdir "$mnt"
}
trap clean_up EXIT

# Make a disk, and set $new to the device for the pool. On FreeBSD that is a partition.
new_disk() {
	if [ "$(uname)" = Linux ]; then
		image=$(mktemp /run/zfs.XXXXXX) && truncate -s 256m "$image"
		new=$(losetup -f --show "$image") && made="$made $new" && rm "$image"
	else
		new=$(mdconfig -t swap -s 258m) && made="$made /dev/$new"
		gpart create -s gpt "$new" && gpart add -t freebsd-zfs -b 1m -s 256m "$new"
		new=/dev/${new}p1
	fi
	search="${search:-} -d $new"
}

case $kind in
single) layout=_ ;;
mirror) layout='mirror _ _' ;;
raidz) layout='raidz _ _ _' ;;
classes) layout='_ log _ special _ cache _' ;;
esac
vdevs=''
for word in $layout; do
	[ "$word" != _ ] || { new_disk && word=$new; }
	vdevs="$vdevs $word"
done
zpool create -o ashift=12 -m legacy -O atime=off -O compression=lz4 $pool $vdevs
zfs create $pool/data
zfs create -o mountpoint=$mnt/other -o canmount=noauto $pool/other
mount -t zfs $pool/data $mnt
export made search

cat >work <<'END'
phase() { $SEEKSCOPE_MARK "$1"; }

# The system's own counts of reads and writes, for each disk.
counts() {
	for disk in $made; do
		if [ -d /sys/block ]; then
			awk -v disk="${disk##*/}" '{ print disk, $1, $5 }' "/sys/block/${disk##*/}/stat"
		else
			iostat -Ixd "${disk##*/}" | awk 'NR == 3 { printf "%s %d %d\n", $1, $2, $3 }'
		fi
	done
}

# describe NAME: save what zdb says of the whole dataset.
describe() {
	phase '(zdb)'
	zpool sync $pool
	zdb -P -ddddd -bbbbbb $pool/data | sed 's/ cksum=.*//; /^.[acmr]*time/d' >"$out/$1.objects"
	zdb -P -mm $pool >"$out/$1.metaslabs"
	zdb -P -mmmm -L $pool 0 0 >"$out/$1.log"
	zpool list -Hpv -o name,size,free $pool >"$out/$1.free"
}

# cold NAME: empty the cache, and start a phase.
cold() {
	phase '(import)'
	umount $mnt && zpool export $pool && zpool import -N $search $pool
	mount -t zfs $pool/data $mnt
	zpool sync $pool
	phase "$1"
}

# overwrite FILE: 8 KiB at each of 240 places, in 24 transaction groups.
overwrite() {
	for step in $(seq 240); do
		dd if=/dev/urandom of="$1" bs=8k count=1 seek=$((step * 1237 % 2048)) conv=notrunc 2>/dev/null
		[ $((step % 10)) != 0 ] || zpool sync $pool
	done
}

sleep 6 # The pool falls idle.
counts >"$out/before"
phase write
tar -xf "$here/input" -C $mnt
echo tiny >"$mnt/src/a name
= 1 (type: Directory)"
dd if=/dev/urandom of=$mnt/src/synced bs=64k count=11 conv=fsync 2>/dev/null
zpool sync $pool
find $mnt/src -exec ls -di {} + | grep -o '^ *[0-9]* /' >"$out/inodes"
describe fresh
cold read
tar -cf - -C $mnt src | cat >/dev/null
phase neighbour
zfs mount $pool/other
dd if=/dev/urandom of=$mnt/other/file bs=128k count=7 2>/dev/null
zfs unmount $pool/other
if [ $kind = single ]; then
	phase age
	for round in 2 3 5 7; do
		(cd $mnt && find src -type f -name '*.*' | awk "NR % $round == 0" | tar -cf "$here/part" -T -)
		tar -xf "$here/part" -C $mnt # Each is removed, and made anew.
		zpool sync $pool
	done
	describe aged
	cold read-aged
	tar -cf - -C $mnt src | cat >/dev/null
	phase fill
	mkdir $mnt/db
	dd if=/dev/urandom of=$mnt/db/table bs=128k count=128 2>/dev/null
	cold overwrite
	overwrite $mnt/db/table
	describe overwritten
	cold read-table
	cat $mnt/db/table >/dev/null
	phase fix
	zfs set recordsize=8K $pool/data
	dd if=$mnt/db/table of=$mnt/db/small bs=128k 2>/dev/null
	cold overwrite-small
	overwrite $mnt/db/small
fi
phase '(end)'
zpool sync $pool
sleep 6
counts >"$out/after"
END
sh agent -o /tmp/zfs.spool -f -m full -d 0 ${BACKEND:+-b $BACKEND} $mnt -- sh -eu work
mv /tmp/zfs.spool "$out/trace.spool"
