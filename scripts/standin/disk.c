// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Serves an image as one FUSE file whose reads take as long as a made-up device would.
//
//     disk IMAGE MOUNT_POINT <figures
//
// The figures come on stdin, in the order of `struct figures`, so that no other process sees them.
// The mechanics follow the real clock, and on purpose share nothing with seekscope's disk model.
// Writes are not delayed. Touching the file empties the drive's cache.

#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define MOST_SEGMENTS 256

// In seconds and bytes. A device whose `turn` is 0 is a network volume.
static struct figures {
	double overhead, rate, turn, settle, stroke, segments, ahead, behind;
} device;

// A stretch of the platter in the drive's cache. Byte `x` of it arrives at `epoch + x / rate`.
static struct segment {
	double start, end, epoch, used;
} cache[MOST_SEGMENTS], *under_head = cache;

static double promised;  // The drive reads up to here before it seeks elsewhere.
static double link_free; // When the network has sent all that was asked for.
static double image_bytes;
static int image;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void sleep_until(double moment)
{
	struct timespec time = {.tv_sec = moment, .tv_nsec = fmod(moment, 1) * 1e9};
	prctl(PR_SET_TIMERSLACK, 1);
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
}

static double arrival(const struct segment *segment, double place)
{
	return segment->epoch + place / device.rate;
}

// Return the first moment from `time` on at which `place` passes the head.
static double next_pass(double time, double place)
{
	double once = place / device.rate;
	return once + ceil((time - once) / device.turn) * device.turn;
}

// Stop reading ahead, move the arm, and start to fill the segment that was used longest ago.
static struct segment *seek(double time, double start)
{
	time = fmax(time, arrival(under_head, promised));
	under_head->end = fmin(under_head->end, (time - under_head->epoch) * device.rate);
	double share = fabs(start - under_head->end) / image_bytes;
	time += device.settle + device.stroke * (0.7 * sqrt(share) + 0.3 * share);

	struct segment *oldest = cache;
	for (int i = 1; i < device.segments; i++)
		if (cache[i].used < oldest->used)
			oldest = &cache[i];
	// It also keeps what passes while it waits for `start`.
	double first_byte = next_pass(time, start);
	oldest->start = start - fmin(device.behind, (first_byte - time) * device.rate);
	oldest->end = start;
	oldest->epoch = first_byte - start / device.rate;
	return under_head = oldest;
}

static double drive_read(double time, double start, double end)
{
	struct segment *found = NULL;
	for (struct segment *each = cache; each < cache + (int)device.segments; each++)
		if (each->start <= start && (each == under_head ? start : end) <= each->end)
			found = found == under_head ? found : each;
	if (!found) {
		found = seek(time, start);
		promised = end + device.ahead / 2;
	}
	if (found == under_head && end + device.ahead > found->end) {
		int stopped = arrival(found, found->end) < time;
		if (stopped && end > found->end)
			found->epoch = next_pass(time, found->end) - found->end / device.rate;
		if (!stopped || end > found->end) {
			found->end = end + device.ahead;
			found->start = fmax(found->start, start - device.ahead - device.behind);
		}
	}
	found->used = time;
	return fmax(time, arrival(found, end));
}

// The delays of several requests overlap, but their bytes share one link.
static double network_read(double time, double bytes)
{
	link_free = fmax(link_free, time + device.overhead * drand48() / 4) + bytes / device.rate;
	return link_free;
}

static int disk_read(const char *path, char *buffer, size_t size, off_t offset,
		     struct fuse_file_info *file)
{
	pthread_mutex_lock(&lock);
	double time = now() + device.overhead;
	time = device.turn ? drive_read(time, offset, offset + size) : network_read(time, size);
	pthread_mutex_unlock(&lock);
	ssize_t count = pread(image, buffer, size, offset);
	int result = count < 0 ? -errno : count;
	sleep_until(time);
	return result;
}

static int disk_write(const char *path, const char *buffer, size_t size, off_t offset,
		      struct fuse_file_info *file)
{
	ssize_t count = pwrite(image, buffer, size, offset);
	return count < 0 ? -errno : count;
}

static int disk_getattr(const char *path, struct stat *status, struct fuse_file_info *file)
{
	return fstat(image, status) ? -errno : 0;
}

static int disk_utimens(const char *path, const struct timespec times[2],
			struct fuse_file_info *file)
{
	pthread_mutex_lock(&lock);
	for (struct segment *each = cache; each < cache + MOST_SEGMENTS; each++)
		each->start = INFINITY;
	pthread_mutex_unlock(&lock);
	return 0;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = {
		.getattr = disk_getattr,
		.read = disk_read,
		.write = disk_write,
		.utimens = disk_utimens,
	};
	struct figures *d = &device;
	int count = scanf("%lf %lf %lf %lf %lf %lf %lf %lf", &d->overhead, &d->rate, &d->turn,
			  &d->settle, &d->stroke, &d->segments, &d->ahead, &d->behind);
	if (argc != 3 || count != 8 || device.segments > MOST_SEGMENTS) {
		fputs("usage: disk IMAGE MOUNT_POINT <figures\n", stderr);
		return 2;
	}
	if ((image = open(argv[1], O_RDWR)) < 0) {
		perror(argv[1]);
		return 2;
	}
	image_bytes = lseek(image, 0, SEEK_END);
	// This returns once the file is mounted. A child serves it until it is unmounted.
	char *arguments[] = {argv[0], argv[2], "-o", "max_threads=32,attr_timeout=86400"};
	return fuse_main(4, arguments, &operations, NULL);
}
