#!/bin/busybox sh
# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=dash
#
# The guest's first process. It puts the host's root under an overlay in memory, runs the job there
# and powers off. A failure before the job starts ends this process, and with it the guest.
set -e

# The second stage, which the last line starts inside the new root.
if [ "${1:-}" = job ]; then
    cd /mnt/shared
    for module in /run/guest/modules/*.ko; do
        [ -e "$module" ] || break
        name=$(basename "$module" .ko)
        # Load it and its dependencies by hand. An `install` rule would be simpler, but modprobe
        # ignores those for a module that has a softdep, such as ext4.
        for path in $(modprobe --show-depends "$name" | awk '$1 == "insmod" { print $2 }'); do
            needed=$(basename "${path%.ko*}" | tr - _)
            if grep -q "^$needed " /proc/modules; then
                continue
            elif [ -e "/run/guest/modules/$needed.ko" ]; then
                insmod "/run/guest/modules/$needed.ko" 2>/dev/null || {
                    echo "seekscope: $(dmesg -t | tail -n 1)"
                    exit 1
                }
            else
                insmod "$path" 2>/dev/null || true # A softdep may not suit this processor.
            fi
        done
        grep -q "^$name " /proc/modules || {
            echo "seekscope: this kernel has no module $name to replace; it may be built in"
            exit 1
        }
    done
    status=0
    sh /run/guest/job </dev/null >/run/guest/output 2>&1 || status=$?
    echo $status >/run/guest/status
    /run/busybox sync -f /mnt/shared
    exec /run/busybox poweroff -f -n
fi

/bin/busybox --install -s /bin
mkdir -p /dev /host /memory /new
mount -t devtmpfs dev /dev
for module in /modules/*.ko; do
    [ ! -e "$module" ] || insmod "$module"
done

share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000$3" "$1" "$2"
}
share root /host ,ro,cache=loose
mount -t tmpfs -o size=90% memory /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/host,upperdir=/memory/upper,workdir=/memory/work root /new
mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t tmpfs run /new/run
mount -t debugfs debugfs /new/sys/kernel/debug || true
mount -t tracefs tracefs /new/sys/kernel/tracing || true
share control /new/run/guest
share shared /new/mnt/shared
[ ! -e /has-modules ] || share modules "/new/usr/lib/modules/$(uname -r)" ,ro,cache=loose
mount -o move /dev /new/dev
mkdir /new/dev/shm
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
cp /init /bin/busybox /new/run/
ip link set lo up

touch /new/run/guest/booted
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LC_ALL=C
exec switch_root /new /bin/sh /run/init job
