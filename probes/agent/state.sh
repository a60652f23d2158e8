# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
# shellcheck shell=sh
#
# All the state that the agent's functions share. Every other variable is local.
#
# The agent is several processes: the main shell, a job for each probe (tracers.sh), and a few
# helpers (guards.sh). Each starts with a copy of the variables below. After that they communicate
# through files in $work/run:
#
#   stop          The recording is to end. Any process may create it.
#   heard         The recorder has sent a line since the guard last looked.
#   abandoned     The recorder has been silent for too long, so the tracers were killed.
#   NAME.helper   The pid of a running helper.
#   PROBE.pid     The pid of the probe's tracer, while it runs.
#   PROBE.ready   The tracer has attached. Holds the name of its back end.
#   PROBE.count   Its last line is the tracer's latest `@sent_TAG: COUNT`.
#   PROBE.busy    The probe sees too many events to trace each. Holds the rate and the limit.
#   PROBE.summary The probe has fallen back to summary mode.
#   PROBE.skipped Its pid, how many events the kernel had kept from it, and when that was read.
#   PROBE.errors  The tracer's messages.
#   PROBE.status  The tracer's exit status.
#   PROBE.done    The job is over. Holds the reason if no tracer attached, or else an empty line.
#
# Any other file there is a scratch file, or belongs to one function.
#
# Descriptor 3 is the spool. Descriptor 9 is the lifeline: see make_work_directory.
#
# The options come from `defaults`, which sources/agent/script.py writes, then from the command line:
#
#   $action           record, plan (report what could be recorded) or describe (only the facts).
#   $controlled       Non-empty if `seekscope` runs the agent, reads its stdout and holds its stdin.
#   $path, $spool     A place on the file system to trace, and the file to write if not controlled.
#   $also             Places on further file systems, each followed by a newline.
#   $whole_host       Non-empty to set $path and $also to all of the host's file systems.
#   $probes           Those asked for, or empty for all. Narrowed to those that apply, then attach.
#   $wanted_backend   A back end's name, or auto.
#   $mode             auto, full or summary.
#   $duration         Seconds, or 0 for no limit. If empty, $command_seconds or $idle_seconds.
#   $rate_limit       Events a second. If empty, the back end's own limit.
#   $max_bytes        The spool's largest size, or 0 for no limit.
#   $min_free         The bytes to leave free on the spool's disk.
#   $summary_first    Non-empty to measure the initial rate of requests in summary mode.
#   $root_remedy      What to tell a user who is not root.
#
# COMMAND inherits the main shell's variables, so one that is set here hides the user's exported
# variable of the same name. So do the locals of main, record and run_command. Avoid common names.

ALL_PROBES='io alloc names nfs arc'
HEARTBEATS_PER_SECOND=4
# Seconds without a line from the recorder after which its connection counts as dead.
SILENCE_LIMIT=60
TAB='	'
NEWLINE='
'

# Set by the main shell.
original_directory=$PWD original_umask=$(umask) original_locale=${LC_ALL-} # For COMMAND.
replace_spool='' # Non-empty with -f.
option_count=0   # How many arguments precede COMMAND.
unused_spool=''  # The spool's path until the recording starts, so that `die` can remove it.
system=''        # linux or freebsd: the prefix of the system's functions.
work=''          # A private directory, which holds the probe files and run/.
cleaner_pid=''   # The process that removes it.
initial_rate=0   # Disk requests a second before tracing began. Measured only in mode auto.
exit_status=0    # COMMAND's, and so the agent's.

# Set by the system's `describe` function.
backends=''           # Best first.
fs_type='' mount_point='' mount_source='' block_bytes='' fs_bytes=''
is_nfs=''             # Non-empty on an NFS mount.
disks=''              # The IDs of the whole disks below the file system.
queues=''             # Linux: the same, but PATH=DISK for each path of a disk that has no queue.
mounts=''             # Linux: DEV ROOT MOUNT_POINT of each file system, escaped as in mountinfo.
disk_bytes=0          # The size of the largest.
why_untraceable=''    # If no probe can work: what follows "TYPE, which", then a line of remedy.
why_no_requests=''    # If the io probe cannot work here: the problem.
superblock=''         # Its first bytes, as decimal numbers.
device_number=''      # Linux: the file system's MAJOR:MINOR.
device_directory=''   # Linux: its device's directory in /sys.
disk_names=''         # Linux: the names of $disks,
queue_names=''        # and of the devices that count their requests.
real_path=''          # Linux: $path, or if that is on an overlay, a directory of its layer.
superblock_options='' # Linux: the mount's, as /proc/self/mountinfo gives them.

# Read only by name, from the `params:` line of a probe file, whose header explains them.
dev='' fsid='' cluster_bytes='' ag_blocks='' ag_bits='' nfs_client='' bin_shift=''
lookup_functions='' directory_keys='' pool='' objset=''

# Set by check_candidate and by the `needs:` commands that it runs.
candidate_file=''      # The probe file that is being checked.
candidate_tier=''      # The tier at which it is tried.
candidate_backend=''   # Its back end.
tracer_version=''      # Its back end's name and version.
skip_reason=''         # Why the last file to fail could not run. A remedy may follow on a new line.
traceable_functions='' # Linux: those of the name probes' functions that can be traced.

# The guard's memory between rounds. measure_rate also keeps one $rate_sample_NAME for each counter.
silent_seconds=0 # Since the recorder's last line.
busy_probes=''   # Those that were over their rate limit in the last round.

# Results of functions that cannot print them, as they must not run in a subshell.
escaped='' # Of escape, which is called too often to fork.
rate=0     # Of measure_rate, which keeps state.
