/* Finds the execution context of a kernel thread, and the Ruby thread that it belongs to. */
#pragma once

#include "arch_tls.h"
#include "records.h"
#include "walk/ruby_reader.h"

/* Up to 2.7, a thread that runs without the GVL is sought among this many. */
#define THREAD_SEARCH_STEPS 32
#define THREAD_SEARCH_ROUNDS 64

struct thread_search {
    __u64 thread_pointer;
    __u64 first;
    __u64 next;
    __u64 ec;
};

/* The includer says where a `walk_state` keeps this. */
WALK_INLINE struct thread_search *thread_search_of(walk_state state);

/* Goes on along the ring of living threads, which includes its head. Nonzero once it is over. */
WALK_FUNCTION int ruby_search_threads(walk_state state)
{
    struct ruby_reader *reader = ruby_reader_of(state);
    struct thread_search *search = thread_search_of(state);
    if (!reader || !search)
        return 1;
    const struct vm *vm = &reader->vm;
    WALK_LOOP
    for (int i = 0; i < THREAD_SEARCH_STEPS; i++) {
        if (!ruby_load(reader, search->next, vm->thread.size)) {
            search->ec = search->next ? WALK_NOWHERE : 0;
            return 1;
        }
        if (tls_is_of_pthread(search->thread_pointer, ruby_word(reader, vm->thread.pthread))) {
            search->ec = ruby_word(reader, vm->thread.ec);
            return 1;
        }
        search->next = ruby_word(reader, vm->thread.node) - vm->thread.node;
        if (search->next == search->first)
            return 1;
    }
    return 0;
}

WALK_INLINE __u64 ruby_find_ec_without_tls(walk_state state, const struct vm *vm,
                                           __u64 thread_pointer)
{
    __u64 ec = walk_read_word(vm->ec_place);
    __u64 pthread = walk_read_word(walk_read_word(ec + vm->ec.thread) + vm->thread.pthread);
    if (tls_is_of_pthread(thread_pointer, pthread))
        return ec;

    struct thread_search *search = thread_search_of(state);
    if (!search)
        return 0;
    __u64 main_thread = walk_read_pointer(vm->main_thread);
    *search = (struct thread_search){
        .thread_pointer = thread_pointer, .first = main_thread, .next = main_thread};
    WALK_LOOP
    for (int i = 0; i < THREAD_SEARCH_ROUNDS; i++)
        if (ruby_search_threads(state))
            break;
    return search->ec;
}

/*
 * Zero on a thread that runs no Ruby, such as the timer thread or an idle one of the M:N pool.
 * WALK_NOWHERE if the way to it could not be read.
 */
WALK_INLINE __u64 ruby_find_ec(walk_state state, const struct vm *vm, __u64 thread_pointer)
{
    if (vm->ec_source == EC_IN_GLOBAL)
        return ruby_find_ec_without_tls(state, vm, thread_pointer);
    __u64 base = vm->ec_source == EC_IN_STATIC_TLS
                     ? thread_pointer
                     : tls_module_block(thread_pointer, vm->dtv_offset);
    return base ? walk_read_pointer(base + vm->ec_place) : 0;
}

/* Copies as much of Thread#name as fits, and returns that length. The thread must be loaded. */
WALK_INLINE __u32 ruby_thread_name(struct ruby_reader *reader, char into[THREAD_NAME_SIZE])
{
    struct ruby_bytes bytes;
    __u32 member = reader->vm.thread.name;
    if (!member || !ruby_locate_string(reader, ruby_word(reader, member), &bytes))
        return 0;
    __u64 length = bytes.length < THREAD_NAME_SIZE ? bytes.length : THREAD_NAME_SIZE - 1;
    length = walk_bounded(length, THREAD_NAME_SIZE - 1);
    return walk_read(into, length, bytes.address) ? 0 : length;
}
