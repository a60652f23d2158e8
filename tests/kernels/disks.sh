# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# A guest's job for test_disks.py: four recordings at once of a btrfs on every kind of disk.

modprobe -a btrfs ext4 virtio_scsi sd_mod nvme dm-multipath dm-round-robin

# await PATTERN: print the name of the disk that matches, once it has appeared.
await() {
	# shellcheck disable=SC2086 # It is a pattern.
	until ls -d $1 >/run/found 2>/dev/null && [ -b "/dev/$(sed 's|.*/||' /run/found)" ]; do sleep 1; done
	sed 's|.*/||' /run/found
}

scsi=$(await '/sys/bus/scsi/devices/0:0:0:0/block/*')
first=$(await '/sys/bus/scsi/devices/0:0:1:0/block/*')
second=$(await '/sys/bus/scsi/devices/0:0:2:0/block/*')
nvme=$(await '/sys/bus/pci/devices/*:10.0/nvme/*/nvme*n1')
shared=$(await '/sys/class/nvme-subsystem/*/nvme*n1')
modprobe scsi_debug dev_size_mb=256 delay=1
busy=$(await '/sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block/*')
echo round-robin | tee /sys/class/nvme-subsystem/*/iopolicy >/dev/null
echo "0 524288 multipath 0 0 1 1 round-robin 0 2 1 /dev/$first 1 /dev/$second 1" |
	dmsetup create --noudevsync paths
printf '%s\n' "virtio vda" "scsi $scsi" "busy-scsi $busy" "nvme $nvme" "nvme-multipath $shared" \
	"dm-multipath dm-0" >disks
names=$(cut -d ' ' -f 2 disks)

mkdir /m
# shellcheck disable=SC2046,SC2086 # One argument for each disk.
mkfs.btrfs -qf -K -d single -m single $(printf '/dev/%s\n' $names)
mount -o ro /dev/vda /m
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mkdir /sys/fs/cgroup/load

cat >load <<'END'
set -e
echo $$ >/sys/fs/cgroup/load/cgroup.procs
# The host is now and then busy. That blocks it, so that the next requests come back unissued.
echo 0x8000 >/sys/bus/pseudo/drivers/scsi_debug/opts
echo 17 >/sys/bus/pseudo/drivers/scsi_debug/every_nth
for event in /sys/kernel/tracing/events/block/block_rq_issue /sys/kernel/tracing/events/block/block_rq_requeue; do
	echo 'rwbs ~ "R*"' >$event/filter
	echo 1 >$event/enable
done
cat /proc/diskstats >before
for disk; do
	fio --name=load --filename=/dev/$disk --readonly --rw=randread --bsrange=4k-64k --size=128m \
		--io_size=16m --direct=1 --ioengine=libaio --iodepth=64 >/dev/null
	# The file system is nearly empty, so nothing of it lies there.
	fio --name=load --filename=/dev/$disk --rw=randwrite --offset=224m --size=16m --io_size=404k \
		--direct=1 --fsync=7 --allow_mounted_write=1 >/dev/null
done
cat /proc/diskstats >after
cat /sys/kernel/tracing/trace >trace
for tracer in $(pgrep -f '[t]racer\.py|[.]bt '); do
	cat /proc/$tracer/fdinfo/* | awk '$1 == "map_type:" { map = 1 } $1 == "prog_type:" { map = 0 }
		map && $1 == "memlock:" { print $2 }'
done >map-bytes 2>/dev/null
END

# shellcheck disable=SC2086 # One argument for each disk.
set -- sh load $names
for backend in bcc bpftrace; do
	for mode in full summary; do
		set -- sh agent -o "/run/$backend-$mode.spool" -p io -b $backend -m $mode /m -- "$@"
	done
done
"$@"
cp /run/*.spool .

# A process dirties pages and exits, and a worker of the kernel writes them back.
umount /m
mkfs.ext4 -qF /dev/vda
mount /dev/vda /m
echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control
sh agent -o /run/writeback.spool -p io -b bcc /m -- sh -ec '
	sh -c "echo 0 >/sys/fs/cgroup/load/cgroup.procs; head -c 3M /dev/zero >/m/file"; sync -f /m'
cp /run/writeback.spool .
