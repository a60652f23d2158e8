// Copyright (c) 2026 the seekscope authors
// SPDX-License-Identifier: BSD-2-Clause
//
// Which file is a request for, and who dirtied its pages? This is part of requests-raw.h.
//
// A record has no room for a path. So each pair of a file and its writer gets an ID when it is first
// seen, and file_names.py looks that up. It also switches all of this off while events are many.
//
// A bio's page leads to its file if it is in the page cache. That of direct I/O is the caller's own,
// so there the file is the one for which the thread last began direct I/O.

#define FILE_TYPE 0170000
#define REGULAR_FILE 0100000
#define IOMAP_DIRECT 0x10
#define NOT_IN_PAGE_CACHE 3  // The low bits of a page's mapping.
#define KWORKER 0x2f72656b726f776bULL  // "kworker/"

#define NAMED_FILES 8192
#define NAME_BYTES 256
#define MAX_DEPTH 24
#define PAGES_IN_STRETCH_BITS 6  // A writer is remembered for each stretch of a file.
#define WHOLE_FILE (-1ULL)
#define DIRTIED_SAMPLE 64  // One page in so many is counted, as all CPUs share the counter.

// file_names.py reads these layouts.
struct naming {
    u64 paused;
    u64 last_id;
    u64 dirtied;  // Roughly, how many pages have been.
};

struct named_file {
    u32 id;  // It is written last.
    u32 dev;
    u64 ino;
    u64 writer[2];
    u32 writer_pid;
    u16 name_bytes;
    u16 is_whole;                // The names reach the root of the file system.
    char names[2 * NAME_BYTES];  // The file's, then its directory's and so on, each with a NUL.
};

struct writer {
    u64 comm[2];
    u64 key;
    u32 pid;
};

struct direct_io {
    u64 thread;
    u64 inode;
};

BPF_F_TABLE("array", u32, struct naming, naming, 1, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct named_file, named_files, NAMED_FILES, BPF_F_MMAPABLE);  // By ID.
// These are caches, indexed by a hash. An entry of `ids` is the rest of that hash, and the ID.
BPF_ARRAY(ids, u64, 1 << 14);
BPF_F_TABLE("array", u32, struct writer, writers, 1 << 16, BPF_F_MMAPABLE);
BPF_F_TABLE("array", u32, struct direct_io, direct_ios, 1 << 12, BPF_F_MMAPABLE);

#define TRUE_IF_DEV(number) if (dev == number) return true;

static __always_inline bool is_recorded(u32 dev)
{
    FOR_EACH_FILESYSTEM(TRUE_IF_DEV)
    return false;
}

static __always_inline u64 mix(u64 hash, u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

static __always_inline u64 number_of(u64 pointer)
{
    return -key_of(pointer);
}

static __always_inline struct naming *get_naming(void)
{
    u32 first = 0;
    return naming.lookup(&first);
}

static __always_inline struct direct_io *direct_io_of(u32 thread)
{
    u32 index = hash_bits(thread, 12);
    return direct_ios.lookup(&index);
}

static __always_inline int begin_direct_io(u64 inode)
{
    u32 thread = current_thread();
    struct direct_io *entry = direct_io_of(thread);
    if (entry) {
        entry->thread = thread;
        entry->inode = number_of(inode);
    }
    return 0;
}

#if HAS_EVENT(iomap_dio_rw_begin)
TYPED_EVENT(iomap_dio_rw_begin)
{
    return begin_direct_io(LOAD64(file, f_inode, LOAD64(kiocb, ki_filp, arguments[0])));
}
#elif HAS_EVENT(iomap_iter)
TYPED_EVENT(iomap_iter)
{
    bool is_direct = LOAD32(iomap_iter, flags, arguments[0]) & IOMAP_DIRECT;
    return is_direct ? begin_direct_io(LOAD64(iomap_iter, inode, arguments[0])) : 0;
}
#endif

static __always_inline struct writer *writer_slot(u64 key)
{
    u32 index = key & 0xffff;
    return writers.lookup(&index);
}

static __always_inline struct writer *writer_of(u64 mapping, u64 stretch)
{
    u64 key = mix(mix(0, mapping), stretch);
    struct writer *writer = writer_slot(key);
    return writer && writer->key == key ? writer : NULL;
}

static __always_inline void describe_writer(struct writer *writer, u64 task)
{
    writer->comm[0] = LOAD64(task_struct, comm, task);
    writer->comm[1] = LOAD64(task_struct, comm, task + 8);
    writer->pid = LOAD32(task_struct, tgid, task);
}

static __always_inline void remember_writer(u64 mapping, u64 stretch, u64 task)
{
    u64 key = mix(mix(0, mapping), stretch);
    struct writer *writer = writer_slot(key);
    if (writer) {
        describe_writer(writer, task);
        writer->key = key;
    }
}

TYPED_EVENT(writeback_dirty_folio)
{
    u64 mapping = arguments[1], task = (u64)bpf_get_current_task_btf();
    u64 index = LOAD64(folio, index, arguments[0]);
    struct naming *state = get_naming();
    if (!mapping || !state)
        return 0;
    if (bpf_get_prandom_u32() % DIRTIED_SAMPLE == 0)
        state->dirtied += DIRTIED_SAMPLE;
    u64 superblock = LOAD64(inode, i_sb, LOAD64(address_space, host, mapping));
    // Writeback dirties again the pages that it has to leave for later.
    if (!is_recorded(LOAD32(super_block, s_dev, superblock)) || LOAD64(task_struct, comm, task) == KWORKER)
        return 0;
    remember_writer(number_of(mapping), index >> PAGES_IN_STRETCH_BITS, task);
    remember_writer(number_of(mapping), WHOLE_FILE, task);
    return 0;
}

// Return the folio of the first page that a bio has still to move.
static __always_inline u64 folio_of(u64 bio)
{
    u64 vector = number_of(LOAD64(bio, bi_io_vec, bio));
    vector += 16 * LOAD32(bvec_iter, bi_idx, bio + OFFSET(bio, bi_iter));
    u64 page = READ64(bio_vec, bv_page, vector);
    // A later page of a folio has its first page's address, or from Linux 7.1 a mask, with bit 0 set.
#ifdef OFFSET_page_compound_info
    u64 head = READ64(page, compound_info, page);
#else
    u64 head = READ64(page, compound_head, page);
#endif
    return !(head & 1) ? page : head > page ? page & head : head - 1;
}

static __always_inline u64 first_dentry_of(u64 inode)
{
    u64 alias = READ64(inode, i_dentry, inode);
#ifdef OFFSET_dentry_d_alias
    return alias ? alias - OFFSET(dentry, d_alias) : 0;
#else
    return alias ? alias - OFFSET(dentry, d_u) : 0;
#endif
}

static __always_inline void copy_names(struct named_file *file, u64 dentry)
{
    u64 used = 0;
    file->is_whole = false;
    for (int depth = 0; depth < MAX_DEPTH && dentry && used < NAME_BYTES; depth++) {
        u64 parent = READ64(dentry, d_parent, dentry);
        if (parent == dentry) {
            file->is_whole = true;
            break;
        }
        u64 name = READ64(qstr, name, dentry + OFFSET(dentry, d_name));
        asm volatile("" : "+r"(used));  // The verifier must see the mask.
        long copied = bpf_probe_read_kernel_str(file->names + used % NAME_BYTES, NAME_BYTES, (void *)name);
        if (copied <= 0)
            break;
        // It is passed through the map, so that the verifier need not follow each length.
        *(volatile u16 *)&file->name_bytes += copied;
        used = *(volatile u16 *)&file->name_bytes;
        dentry = parent;
    }
}

// Return the ID of a file and its writer, or 0 if the inode is no regular file of ours.
static __always_inline u32 id_of_file(struct naming *state, u64 inode, struct writer *writer)
{
    u32 dev = READ32(super_block, s_dev, READ64(inode, i_sb, inode));
    if (!is_recorded(dev) || (READ32(inode, i_mode, inode) & FILE_TYPE) != REGULAR_FILE)
        return 0;
    u64 ino = READ64(inode, i_ino, inode), dentry = first_dentry_of(inode);
    // The hash of a dentry's name covers its directory too, so a renamed file gets a new ID.
    u64 hash = mix(mix(mix(0, inode), ino), READ64(qstr, hash_len, dentry + OFFSET(dentry, d_name)));
    hash = mix(mix(hash, writer->pid), writer->comm[0]);
    u32 index = hash % (1 << 14);
    u64 *known = ids.lookup(&index);
    if (!known)
        return 0;
    u64 entry = *known;
    if (entry >> 32 == hash >> 32 && (u32)(state->last_id - entry) < NAMED_FILES / 2)
        return entry;

    u32 id = __sync_fetch_and_add(&state->last_id, 1) + 1;
    index = id % NAMED_FILES;
    struct named_file *file = named_files.lookup(&index);
    if (!file)
        return 0;
    file->id = 0;
    barrier();
    file->dev = dev;
    file->ino = ino;
    file->writer[0] = writer->comm[0];
    file->writer[1] = writer->comm[1];
    file->writer_pid = writer->pid;
    file->name_bytes = 0;
    copy_names(file, dentry);
    barrier();
    file->id = id;
    *known = hash >> 32 << 32 | id;
    return id;
}

static __always_inline u32 file_of(u64 bio, struct request_event *event, u64 task)
{
    struct naming *state = get_naming();
    if (!state || state->paused || event->flags & METADATA)
        return 0;
    struct writer writer = {};
    u64 folio = folio_of(bio), mapping = READ64(folio, mapping, folio), inode = 0;
    if (mapping && !(mapping & NOT_IN_PAGE_CACHE))
        inode = READ64(address_space, host, mapping);
    // The buffer of direct I/O may be in the page cache of another file system, as shared memory is.
    u32 dev = READ32(super_block, s_dev, READ64(inode, i_sb, inode));
    if (is_recorded(dev)) {
        struct writer *found = writer_of(mapping, READ64(folio, index, folio) >> PAGES_IN_STRETCH_BITS);
        found = found ?: writer_of(mapping, WHOLE_FILE);
        if (found && event->op == OP_WRITE)
            writer = *found;
    } else {
        u32 thread = LOAD32(task_struct, pid, task);
        struct direct_io *direct = direct_io_of(thread);
        bool is_device = inode && (READ32(inode, i_mode, inode) & FILE_TYPE) != REGULAR_FILE;
        if (!direct || direct->thread != thread || is_device)
            return 0;
        inode = direct->inode;
        if (event->op == OP_WRITE)
            describe_writer(&writer, task);
    }
    return id_of_file(state, inode, &writer);
}
