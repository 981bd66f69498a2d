/*
 * Takes a sample of each database query: when a driver has written it to a socket, or at a
 * breakpoint on the sqlite3 gem's C functions. The innermost frame tells whether it is one.
 */
#pragma once

#include "descriptors.h"
#include "sample_steps.h"
#include "site_share.h"

/* A stack may send 200,000 queries at once, and then 20,000 a second. */
#define QUERY_BURST 200000
#define QUERY_INTERVAL_NS 50000

#define QUERY_SLOTS 4096

#define MAP_IS_CODE 0x4
#define MAP_HAS_NO_FILE 0x20

struct query_counters query_counters;

/* The hook's samples that are under way. Unlike a timer's, they can outlast an interrupt. */
__u64 queries_under_way;

/* Two tables in one. Whatever takes another's slot has that counted once more, at worst. */
struct query_slot {
    __u64 socket; /* on which a query was begun, and nothing has been read since */
    __u64 sender;
    __u64 statement; /* that has been prepared, and never reset */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, QUERY_SLOTS);
    __type(key, __u32);
    __type(value, struct query_slot);
} query_slots SEC(".maps");

WALK_INLINE struct query_slot *query_slot_of(__u64 key)
{
    __u32 index = key % QUERY_SLOTS;
    return bpf_map_lookup_elem(&query_slots, &index);
}

/* A timer or a context switch may interrupt the hook, so it has working memory of its own. */
WALK_INLINE walk_state query_state(void)
{
    return config.query_scratches + bpf_get_smp_processor_id();
}

/* Begins the sample, and returns the thread's execution context; or zero if this is no query. */
WALK_FUNCTION __u64 begin_query(walk_state state, __u32 pid)
{
    struct scratch *scratch = scratch_of(state);
    const struct known_process *process = scratch ? find_process(scratch->processes, pid) : NULL;
    if (!scratch || !process || !process->target.is_ruby)
        return 0;
    begin_sample(&scratch->sample, header_of(RECORD_QUERY, process), bpf_ktime_get_ns(),
                 current_thread_id());
    begin_ruby_sample(scratch, &process->target);
    scratch->followed_since = process->since_ns;
    return current_ec(state, &process->target);
}

/* A long query takes several writes, but the next one comes only after an answer. */
WALK_INLINE bool continues_query(__u64 socket, __u64 sender)
{
    struct query_slot *slot = query_slot_of(socket);
    if (!slot)
        return false;
    bool continues = slot->socket == socket && slot->sender == sender;
    slot->socket = socket;
    slot->sender = sender;
    return continues;
}

/* A statement counts when it is prepared, since it may run without a reset. Its first does not. */
WALK_INLINE bool is_first_reset(__u64 statement, enum driver_call call)
{
    struct query_slot *slot = query_slot_of(statement);
    if (!slot)
        return false;
    bool is_first = call == CALL_RESETS && slot->statement == statement;
    if (is_first || call == CALL_PREPARES)
        slot->statement = is_first ? 0 : statement;
    return is_first;
}

/* Fills in the facts of a sample that has its Ruby half. False if it is not to be sent. */
WALK_FUNCTION int identify_query(walk_state state, __u64 socket)
{
    struct scratch *scratch = scratch_of(state);
    if (!scratch)
        return false;
    struct sample_record *sample = &scratch->sample;
    const struct marker_frames *markers = &scratch->ruby.markers;
    const struct marker_frame *frame = &markers->innermost[SLOT_OF_DRIVERS];
    if (!(markers->filled >> SLOT_OF_DRIVERS & 1) || frame->cfp != scratch->ruby.top_cfp) {
        if (markers->may_lack_one)
            __sync_fetch_and_add(&query_counters.unreadable, 1);
        return false;
    }
    enum driver_call call = context_rules.rules[walk_bounded(frame->rule, MAX_RULES - 1)].call;
    if ((call == CALL_SENDS) != (socket != 0) ||
        (socket && continues_query(socket, hash_mix(frame->cfp, frame->method))))
        return false;
    __u64 statement = hash_mix(sample->header.serial, frame->self);
    bool is_counted = !is_first_reset(statement, call);
    __u32 share =
        site_share(hash_mix(sample->ruby_stack, sample->tid), QUERY_INTERVAL_NS, QUERY_BURST);
    sample->query = (struct query_facts){is_counted ? share : 0, call, statement};
    return is_counted ? share != 0 : share == 1;
}

/* `socket` is zero at a breakpoint. */
WALK_FUNCTION int send_query(walk_state state, __u32 failure, __u64 socket)
{
    struct scratch *scratch = scratch_of(state);
    if (!scratch)
        return 0;
    struct sample_record *sample = &scratch->sample;
    if (failure)
        __sync_fetch_and_add(&query_counters.unreadable, 1);
    /* Without a walk, the markers are those of an earlier sample. */
    if (failure || sample->ruby_stack == stack_root_id(&sample->header) ||
        !identify_query(state, socket))
        return 0;
    if (sample->query.count > 1)
        __sync_fetch_and_add(&query_counters.batched, 1);
    /* The rest of the ring is kept for the timers' samples. */
    bool has_room = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < 2ULL * config.wake_threshold;
    bool urgent = names_are_due(&scratch->ruby, sample->time, scratch->followed_since);
    if (!has_room || !send_sample(scratch, urgent))
        __sync_fetch_and_add(&query_counters.lost, sample->query.count);
    return 0;
}

/* A new library may need breakpoints, and its mapping's event does not wake the loader. */
WALK_INLINE void announce_library(const struct system_call *call)
{
    struct record_header record = {.kind = RECORD_WAKE};
    if (call->arguments[2] & MAP_IS_CODE && !(call->arguments[3] & MAP_HAS_NO_FILE))
        send(&record, sizeof(record), true);
}

/* If the system call that has just succeeded wrote to a socket, names that. Otherwise zero. */
WALK_FUNCTION __u64 socket_written_to(__u32 pid)
{
    bpf_user_pt_regs_t registers;
    if (!bpf_map_lookup_elem(&followed, &pid) || !task_user_registers(&registers))
        return 0;
    struct system_call call = task_system_call(&registers);
    __u64 socket = hash_pair(pid, (__u32)call.arguments[0]) ?: 1;
    struct query_slot *slot;
    switch (call.number) {
    case __NR_write:
    case __NR_writev:
    case __NR_sendto:
    case __NR_sendmsg:
        return file_type(file_of(call.arguments[0])) == FILE_IS_SOCKET ? socket : 0;
    case __NR_read:
    case __NR_readv:
    case __NR_recvfrom:
    case __NR_recvmsg:
        slot = query_slot_of(socket);
        if (slot && slot->socket == socket)
            slot->socket = 0;
        return 0;
    case __NR_mmap:
        announce_library(&call);
        return 0;
    default:
        return 0;
    }
}

/* The tracepoints of sockets would be cheaper, but came with Linux 6.3. */
SEC("raw_tp/sys_exit")
int on_system_call(struct bpf_raw_tracepoint_args *context)
{
    if ((__s64)context->args[1] <= 0)
        return 0;
    __u32 pid = current_process_id();
    __u64 socket = socket_written_to(pid);
    if (!socket)
        return 0;
    __sync_fetch_and_add(&queries_under_way, 1);
    walk_state state = query_state();
    __u64 ec = begin_query(state, pid);
    if (ec)
        send_query(state, sample_ruby(state, ec), socket);
    __sync_fetch_and_add(&queries_under_way, -1);
    return 0;
}

/* Interrupts are off, as at a tick. */
SEC("perf_event")
int on_statement(__attribute__((unused)) struct bpf_perf_event_data *context)
{
    walk_state cpu = bpf_get_smp_processor_id();
    __u64 ec = begin_query(cpu, current_process_id());
    if (ec)
        send_query(cpu, sample_ruby(cpu, ec), 0);
    return 0;
}
