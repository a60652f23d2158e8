# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# Workloads of known size, for a guest. Each scene records one with ./agent into NAME.spool.
# They use the shell's own commands where they can, as starting a program under emulation is slow.

backend=bpftrace

# record NAME PATH WORKLOAD [AGENT_OPTION]...
record() {
	name=$1 path=$2 workload=$3
	shift 3
	sh agent -o "/run/$name.spool" -b "$backend" -m full "$@" "$path" -- \
		sh -ec ". ./scenes.sh; $workload"
	cp "/run/$name.spool" .
}

# each COUNT COMMAND: run COMMAND with $n from 1 to COUNT.
each() {
	n=0
	while [ $((n += 1)) -le "$1" ]; do eval "$2"; done
}

# fresh TYPE WORKLOAD: make a file system on /m, fill it and leave its caches cold.
fresh() {
	mkdir -p /m
	! mountpoint -q /m || umount /m
	blkdiscard -f /dev/vda 2>/dev/null
	sh "make-$1"
	(cd /m && $2)
	umount /m
	sh "mount-$1"
}

# Emulation takes many seconds to list the traceable functions, and every tracer asks. So they get
# a copy, from which a scene can also leave one out, as inlining would.
copy_function_list() {
	modprobe -a ext4 xfs btrfs nfsd nfsv3 nfsv4
	tee /run/functions >/run/shown </sys/kernel/tracing/available_filter_functions
	mount --bind /run/shown /sys/kernel/tracing/available_filter_functions
}

# shellcheck disable=SC2016,SC2034 # `each` expands these.
{
	fill_names() {
		mkdir cold odd
		each 211 ': >cold/file$n'
	}

	look_up_names() {
		cd /m/cold || return
		for _ in 1 2; do
			each 211 '[ -e file$n ]'
			each 211 '[ ! -e missing$n ]'
		done
		cd /m/odd || return
		each 7 '[ -e .. ]'
		[ ! -e "$(printf '\377\\n\n\t\033[red], %0242d' 7)" ]
	}

	use_everything() {
		cat /sys/block/vda/stat >"$1.before"
		(look_up_names)
		mkdir /m/new /m/new/a /m/new/b
		each 37 'printf %8192s "" >/m/new/a/$n'
		sync /m/new/a/*
		cat /sys/block/vda/stat >"$1.after"
	}

	fill_habits() {
		mkdir many
		each 2003 ': >many/$n'
		each 50 'mkdir include$n'
		each 11 ': >include50/$n.h'
	}

	# The shell joins a control group with $1 of memory, from which the kernel evicts names.
	look_up_many() {
		mkdir "/sys/fs/cgroup/$1"
		echo "$1" >"/sys/fs/cgroup/$1/memory.high"
		echo $$ >"/sys/fs/cgroup/$1/cgroup.procs"
		cd /m/many || return
		for _ in 1 2 3; do each 2003 '[ -e $n ]'; done
	}

	# Search the include directories in the order that `seq` gives for the arguments.
	search_includes() {
		order=$(seq "$@")
		cd /m || return
		for _ in 1 2 3 4 5 6 7; do
			each 11 'for at in $order; do [ ! -e include$at/$n.h ] || break; done'
		done
	}

	fill_sources() {
		mkdir -p compile/GENERIC local include
		each 19 'echo "#define N $n" >include/$n.h'
	}

	build() {
		cat /proc/self/mountstats >"$1.before"
		cd /n/compile/GENERIC || return
		each 19 'read -r _ <../../include/$n.h'
		for _ in 1 2 3 4 5 6 7; do
			each 19 '[ -e ../../local/$n.h ] || [ -e ../../include/$n.h ]'
		done
		ls -l ../../local ../../include >/dev/null
	}
}

# disk_scene NAME TYPE PROBES
disk_scene() {
	fresh "$2" fill_names
	record "$1" /m "use_everything $1" -p "$3"
}

# casefold_scene NAME: such a directory does not cache that a name is missing.
casefold_scene() {
	! mountpoint -q /m || umount /m
	mkfs.ext4 -qF -O casefold /dev/vda
	mount /dev/vda /m
	mkdir /m/folded
	chattr +F /m/folded
	record "$1" /m 'each 211 "[ ! -e /m/folded/missing ]"' -p names
}

# overlay_scene NAME: the same lookups, through an overlay whose layers lie on the disk.
overlay_scene() {
	fresh ext4 "mkdir lower upper work"
	(cd /m/lower && fill_names)
	umount /m
	sh mount-ext4
	mkdir -p /o
	modprobe overlay
	mount -t overlay -o lowerdir=/m/lower,upperdir=/m/upper,workdir=/m/work overlay /o
	# shellcheck disable=SC2016 # `each` expands it.
	record "$1" /o 'each 211 "[ -e /o/cold/file\$n ]"' -p names
	umount /o
}

summary_scene() {
	fresh ext4 fill_names
	record summary /m "use_everything summary" -m summary -p io
}

# tier_scene NAME TYPE HIDDEN
tier_scene() {
	fresh "$2" fill_names
	grep -Evx "$3" /run/functions >/run/shown
	record "$1" /m look_up_names -p names
	cat /run/functions >/run/shown
}

# As on a kernel that has kprobes, and no fentry probes.
kprobe_scene() {
	fresh ext4 fill_names
	touch /run/spy/no-fentry
	record kprobe /m look_up_names -p names
	rm /run/spy/no-fentry
}

# habits_scene NAME MEMORY ORDER...: reuse of names within MEMORY, then a search for headers.
habits_scene() {
	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	fresh ext4 fill_habits
	scene=$1 memory=$2
	shift 2
	record "$scene" /m "(search_includes $*); look_up_many $memory" -p names
}

serve_nfs() {
	mkdir -p /e /n /run/rpcbind
	mount -t tmpfs exported /e
	(cd /e && fill_sources)
	mount -t tmpfs state /var/lib/nfs
	: >/var/lib/nfs/etab
	mount -t nfsd nfsd /proc/fs/nfsd
	rpcbind
	exportfs -i -o rw,no_root_squash,no_subtree_check,fsid=0 127.0.0.1:/e
	rpc.mountd
	rpc.nfsd --grace-time 10 2
}

# nfs_scene NAME OPTIONS DELAY: a round trip pays the delay twice.
nfs_scene() {
	tc qdisc replace dev lo root netem delay "$3"
	case $2 in vers=3*) exported=/e ;; *) exported=/ ;; esac
	mount -t nfs -o "nolock,$2" "127.0.0.1:$exported" /n
	record "$1" /n "build $1"
	cat /proc/self/mountstats >"$1.after"
	umount /n
}

# remount_scene NAME OPTIONS COMMAND: mount as nfs_scene does, and run the command of a fix.
remount_scene() {
	case $2 in vers=3*) exported=/e ;; *) exported=/ ;; esac
	mount -t nfs -o "nolock,$2" "127.0.0.1:$exported" /n
	sh -ec "$3"
	awk '$2 == "/n" { print $4 }' /proc/mounts >"$1.options"
	umount /n
}
