/* Finds the socket, the pipe or the child that the current task's system call waits for. */
#pragma once

#include "arch_task.h"
#include "descriptors.h"

/* Up to 3.2 Ruby waits for a descriptor of its own too, which is neither a socket nor a pipe. */
#define MAX_AWAITED_DESCRIPTORS 4
#define SELECT_WORDS 64

#define FUTEX_PRIVATE_WAIT 128
#define FUTEX_CONTENDED 2
#define WAITID_PID 1

struct poll_entry {
    __s32 descriptor;
    __u32 events;
};

/* Working memory for the wait in hand. */
struct wait_scratch {
    struct system_call call;
    __u64 ec;
    __u64 followed_since;
    __u32 seen; /* descriptors */
    bool is_ambiguous;
    __u64 file; /* the only socket or pipe among them */
    bpf_user_pt_regs_t registers;
    struct peer_record peer;
    struct poll_entry polled[MAX_AWAITED_DESCRIPTORS];
    __u64 readable[SELECT_WORDS], writable[SELECT_WORDS];
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(struct wait_scratch));
} wait_scratches SEC(".maps");

WALK_INLINE struct wait_scratch *own_wait_scratch(void)
{
    __u32 first = 0;
    return bpf_map_lookup_elem(&wait_scratches, &first);
}

/*
 * Whether it waits for a mutex of the C library. The VM holds those for microseconds, as while it
 * hands the GVL over. musl's condition variables wait in the same way, for a word on the stack.
 */
WALK_INLINE bool awaits_c_mutex(const struct system_call *call)
{
    return call->number == __NR_futex && (__u32)call->arguments[1] == FUTEX_PRIVATE_WAIT &&
           (__u32)call->arguments[2] == FUTEX_CONTENDED &&
           call->arguments[0] - call->stack_pointer > 4096;
}

/*
 * Whether a sleep is the kernel's own affair. One that no signal can end is, but not in the calls
 * that use files, which wait for a disk or a server in that way. In a page fault or a change of
 * mappings any sleep is: a waker may already have replaced the task's state as it leaves its CPU.
 */
WALK_INLINE bool is_incidental(const struct system_call *call, bool is_uninterruptible)
{
    switch (call->number) {
    case __NR_brk:
    case __NR_mmap:
    case __NR_mremap:
    case __NR_munmap:
    case __NR_mprotect:
    case __NR_madvise:
        return true;
    case __NR_clone:
    case __NR_clone3:
    case __NR_fork:
    case __NR_vfork:
    case __NR_wait4:
    case __NR_futex:
    case __NR_select:
    case __NR_pselect6:
    case __NR_poll:
    case __NR_ppoll:
    case __NR_epoll_wait:
    case __NR_epoll_pwait:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_sendto:
    case __NR_sendmsg:
        return is_uninterruptible;
    default:
        return call->number < 0;
    }
}

WALK_FUNCTION int consider_descriptor(__u32 descriptor)
{
    struct wait_scratch *waiting = own_wait_scratch();
    if (!waiting)
        return 0;
    struct file *file = file_of(descriptor);
    __u32 type = file_type(file);
    waiting->is_ambiguous |= ++waiting->seen > MAX_AWAITED_DESCRIPTORS;
    if (type != FILE_IS_SOCKET && type != FILE_IS_PIPE)
        return 0;
    waiting->is_ambiguous |= waiting->file != 0;
    waiting->file = (__u64)file;
    return 0;
}

WALK_INLINE void consider_polled(struct wait_scratch *waiting)
{
    __u64 count = (__u32)waiting->call.arguments[1];
    walk_opaque(count);
    if (count > MAX_AWAITED_DESCRIPTORS ||
        walk_read(waiting->polled, count * sizeof(struct poll_entry), waiting->call.arguments[0]))
        return;
#pragma unroll
    for (__u32 i = 0; i < MAX_AWAITED_DESCRIPTORS; i++)
        if (i < count)
            consider_descriptor(waiting->polled[i].descriptor);
}

/* Of a word with one bit set. */
WALK_INLINE __u32 bit_position(__u64 bit)
{
    __u64 below = bit - 1;
    below -= below >> 1 & 0x5555555555555555;
    below = (below & 0x3333333333333333) + (below >> 2 & 0x3333333333333333);
    return ((below + (below >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* Nonzero once there is no use in going on. */
WALK_FUNCTION int consider_selected_word(__u32 word)
{
    struct wait_scratch *waiting = own_wait_scratch();
    if (!waiting)
        return 1;
    word = walk_bounded(word, SELECT_WORDS - 1);
    __u64 first = word * 64ULL, limit = (__u32)waiting->call.arguments[0];
    if (first >= limit)
        return 1;
    __u64 bits = waiting->readable[word] | waiting->writable[word];
    if (limit - first < 64)
        bits &= (1ULL << (limit - first)) - 1;
    WALK_LOOP
    for (int i = 0; bits && i <= MAX_AWAITED_DESCRIPTORS; i++, bits &= bits - 1)
        consider_descriptor(first + bit_position(bits & -bits));
    return waiting->is_ambiguous;
}

/* The kernel leaves the sets as they are until the call returns. One that is NULL reads as empty.
 */
WALK_INLINE void consider_selected(struct wait_scratch *waiting)
{
    __u64 size = ((__u64)(__u32)waiting->call.arguments[0] + 63) / 64 * sizeof(__u64);
    walk_opaque(size);
    if (!size || size > sizeof(waiting->readable))
        return;
    __u64 readable = waiting->call.arguments[1], writable = waiting->call.arguments[2];
    walk_read(waiting->readable, size, readable ?: writable);
    walk_read(waiting->writable, size, writable ?: readable);
    WALK_LOOP
    for (__u32 word = 0; word < SELECT_WORDS; word++)
        if (consider_selected_word(word))
            break;
}

/* Leaves the result in the scratch's `file`. */
WALK_FUNCTION int find_awaited_file(void)
{
    struct wait_scratch *waiting = own_wait_scratch();
    if (!waiting)
        return 0;
    waiting->seen = waiting->is_ambiguous = waiting->file = 0;
    switch (waiting->call.number) {
    case __NR_read:
    case __NR_readv:
    case __NR_recvfrom:
    case __NR_recvmsg:
    case __NR_write:
    case __NR_writev:
    case __NR_sendto:
    case __NR_sendmsg:
    case __NR_sendfile:
    case __NR_connect:
        consider_descriptor(waiting->call.arguments[0]);
        break;
    case __NR_poll:
    case __NR_ppoll:
        consider_polled(waiting);
        break;
    case __NR_select:
    case __NR_pselect6:
        consider_selected(waiting);
        break;
    default:
        break;
    }
    if (waiting->is_ambiguous)
        waiting->file = 0;
    return 0;
}

/* The id of the peer of the scratch's `file`, which the loader has been sent; or zero. */
WALK_INLINE __u64 send_peer(struct wait_scratch *waiting, const struct record_header *header)
{
    struct peer_record *record = &waiting->peer;
    struct peer *peer = &record->peer;
    __builtin_memset(peer, 0, sizeof(*peer));
    if (!read_peer((struct file *)waiting->file, peer))
        return 0;
    __u64 id = hash_mix(hash_pair(header->generation, peer->family), peer->port);
#pragma unroll
    for (int i = 0; i < PEER_ADDRESS_SIZE / 8; i++)
        id = hash_mix(id, peer->address[i]);
    record->header = *header;
    record->header.kind = RECORD_PEER;
    record->id = id;
    return send_once(id, record, sizeof(*record)) ? id : 0;
}

WALK_INLINE __s32 awaited_pid(const struct system_call *call)
{
    if (call->number == __NR_waitid && (__u32)call->arguments[0] == WAITID_PID)
        return (__s32)call->arguments[1];
    return call->number == __NR_wait4 ? (__s32)call->arguments[0] : 0;
}

/* The scratch's `call` must be the task's. */
WALK_INLINE void find_wait_object(struct wait_scratch *waiting, struct sample_record *sample)
{
    struct wait_facts *wait = &sample->wait;
    __s32 pid = awaited_pid(&waiting->call);
    find_awaited_file();
    struct file *file = (struct file *)waiting->file;
    if (pid > 0) {
        wait->object_kind = OBJECT_CHILD;
        wait->object = pid;
    } else if (file && file_type(file) == FILE_IS_PIPE) {
        wait->object_kind = OBJECT_PIPE;
        wait->object = pipe_end_id(file, false);
    } else if (file) {
        wait->object_kind = OBJECT_PEER;
        wait->object = send_peer(waiting, &sample->header);
    }
}

/*
 * A read or a write may sleep many times: a Unix socket's reader is woken whenever the other end
 * reads. The kernel counts these calls as they return.
 */
WALK_INLINE __u32 number_of_call(const struct system_call *call)
{
    struct task_struct *task = current_task();
    bool is_counted = call->number == __NR_read || call->number == __NR_readv ||
                      call->number == __NR_pread64 || call->number == __NR_write ||
                      call->number == __NR_writev || call->number == __NR_pwrite64;
    if (!is_counted || !bpf_core_field_exists(task->ioac.syscr))
        return 0;
    return BPF_CORE_READ(task, ioac.syscr) + BPF_CORE_READ(task, ioac.syscw) + 1;
}

/* Up to 3.2, and while it spawns, a thread waits for a child in calls that name none. */
WALK_INLINE void find_youngest_child(struct wait_facts *wait)
{
    struct task_struct *task = current_task();
    struct list_head *last = BPF_CORE_READ(task, children.prev);
    if (last == &task->children)
        return;
    struct task_struct *child =
        (struct task_struct *)((char *)last - bpf_core_field_offset(task->sibling));
    wait->youngest_child = BPF_CORE_READ(child, pid);
    if (BPF_CORE_READ(task, children.next) == last)
        wait->flags |= WAIT_HAS_ONE_CHILD;
}
