#include "ruby/threads.h"

#include "arch_tls.h"
#include "base/memory_cache.h"
#include "cruby.h"
#include "hash.h"
#include "proc/ranges.h"
#include "ruby/method.h"
#include "ruby/objects.h"
#include "ruby/private.h"

/* enum thread_sched_waiting_flag: to read, or to write. */
#define WAITING_FOR_IO (0x02 | 0x08)

#define MAX_THREAD_COPY 1024

static uint32_t offset_of(const struct ruby *ruby, enum member_id id)
{
    return layout_offset(&ruby->vm->layout, id);
}

static bool has(const struct ruby *ruby, enum member_id id)
{
    return layout_has(&ruby->vm->layout, id);
}

uint64_t ruby_gvl_holder_of(const struct ruby *ruby, uint64_t thread)
{
    return has(ruby, MEMBER_THREAD_RACTOR) ? ruby_member(ruby, thread, MEMBER_THREAD_RACTOR)
                                           : ruby->vm->address;
}

static bool list_members(const struct ruby *ruby, uint64_t head, enum member_id member,
                         address_list *list)
{
    list->count = 0;
    uint64_t previous = head;
    for (uint64_t node = memory_word(ruby->memory, head); node != head;) {
        uint64_t links[2];
        if (!memory_read(ruby->memory, node, links, sizeof(links)) || links[1] != previous)
            return false;
        if (list->count == RUBY_MAX_THREADS)
            break;
        vec_push(list, node - offset_of(ruby, member));
        previous = node;
        node = links[0];
    }
    return true;
}

bool ruby_list_gvl_holders(const struct ruby *ruby, address_list *holders)
{
    if (has(ruby, MEMBER_VM_RACTORS))
        return list_members(ruby, ruby->vm->address + offset_of(ruby, MEMBER_VM_RACTORS),
                            MEMBER_RACTOR_NODE, holders);
    holders->count = 0;
    vec_push(holders, ruby->vm->address);
    return true;
}

static uint64_t threads_head(const struct ruby *ruby, uint64_t holder)
{
    return holder + offset_of(ruby, has(ruby, MEMBER_RACTOR_THREADS) ? MEMBER_RACTOR_THREADS
                                                                     : MEMBER_VM_THREADS);
}

bool ruby_list_threads(const struct ruby *ruby, uint64_t holder, address_list *threads)
{
    return list_members(ruby, threads_head(ruby, holder), MEMBER_THREAD_NODE, threads);
}

bool ruby_owns_thread_list(pid_t pid)
{
    return proc_status_number(pid, "Threads") > 1;
}

/* A newcomer joins at the end, and the count follows the head: up to 2.7, after one more word. */
static uint64_t list_hash_at(const struct ruby *ruby, uint64_t head)
{
    uint64_t words[4];
    memory_read(ruby->memory, head, words, sizeof(words));
    return hash_pair(words[1], (uint32_t)words[has(ruby, MEMBER_VM_THREADS) ? 3 : 2]);
}

uint64_t ruby_ractor_list_hash(const struct ruby *ruby)
{
    return has(ruby, MEMBER_VM_RACTORS)
               ? list_hash_at(ruby, ruby->vm->address + offset_of(ruby, MEMBER_VM_RACTORS))
               : 0;
}

/* The thread whose node comes before this one in a GVL's queue, or zero if the head does. */
static uint64_t waiter_before(const struct ruby *ruby, uint64_t holder, uint64_t node)
{
    uint64_t previous = memory_word(ruby->memory, node + LIST_PREVIOUS);
    return !previous || previous == holder + offset_of(ruby, MEMBER_GVL_QUEUE)
               ? 0
               : previous - offset_of(ruby, MEMBER_THREAD_GVL_NODE);
}

bool ruby_read_gvl(const struct ruby *live, uint64_t holder, struct ruby_gvl *gvl)
{
    struct memory_cache cache;
    memory_cache_init(&cache, live->memory);
    const struct ruby ruby = {live->vm, &cache.memory};
    *gvl = (struct ruby_gvl){
        .owner = ruby_member(&ruby, holder, MEMBER_GVL_OWNER),
        .last_waiter = waiter_before(&ruby, holder, holder + offset_of(&ruby, MEMBER_GVL_QUEUE)),
        .list_hash = list_hash_at(&ruby, threads_head(&ruby, holder)),
    };
    return memory_word(ruby.memory, threads_head(&ruby, holder));
}

size_t ruby_count_gvl_waiters(const struct ruby *ruby)
{
    address_list holders = {0}, waiters = {0};
    ruby_list_gvl_holders(ruby, &holders);
    size_t count = 0;
    for (size_t i = 0; i < holders.count && count < RUBY_MAX_THREADS; i++) {
        uint64_t head = holders.items[i] + offset_of(ruby, MEMBER_GVL_QUEUE);
        if (!list_members(ruby, head, MEMBER_THREAD_GVL_NODE, &waiters))
            list_members(ruby, head, MEMBER_THREAD_GVL_NODE, &waiters);
        count += waiters.count;
    }
    vec_deinit(&holders);
    vec_deinit(&waiters);
    return count;
}

/* The start of a thread's struct, from one moment. */
struct thread_copy {
    const struct memory *rest;
    uint64_t address;
    size_t size;
    uint8_t bytes[MAX_THREAD_COPY];
};

static bool read_thread_copy(void *context, uint64_t address, void *into, size_t size)
{
    const struct thread_copy *copy = context;
    uint64_t offset = address - copy->address;
    if (offset > copy->size || size > copy->size - offset)
        return memory_read(copy->rest, address, into, size);
    memcpy(into, copy->bytes + offset, size);
    return true;
}

static size_t size_of_thread_copy(const struct layout *layout)
{
    size_t size = 0;
    for (size_t id = MEMBER_THREAD_SELF; id <= MEMBER_THREAD_SCHEDULER; id++) {
        size_t end = layout_offset(layout, id) + layout_size(layout, id);
        size = layout_has(layout, id) && end > size && end <= MAX_THREAD_COPY ? end : size;
    }
    return size;
}

static void parse_thread(const struct ruby_vm *vm, struct thread_copy *copy,
                         struct ruby_thread *thread)
{
    const struct ruby ruby = {vm, &(struct memory){read_thread_copy, copy}};
    uint64_t address = copy->address;
    uint64_t node = address + offset_of(&ruby, MEMBER_THREAD_GVL_NODE);
    uint64_t next = memory_word(ruby.memory, node);
    uint64_t status = ruby_member(&ruby, address, MEMBER_THREAD_STATUS);
    uint64_t scheduler = ruby_member(&ruby, address, MEMBER_THREAD_SCHEDULER);
    *thread = (struct ruby_thread){
        .address = address,
        .holder = ruby_gvl_holder_of(&ruby, address),
        .ec = ruby_member(&ruby, address, MEMBER_THREAD_EC),
        .name = ruby.vm->walker.thread.name ? ruby_member(&ruby, address, MEMBER_THREAD_NAME) : 0,
        .proc = ruby_member(&ruby, address, MEMBER_THREAD_PROC),
        .native = ruby_member(&ruby, address,
                              has(&ruby, MEMBER_THREAD_NATIVE) ? MEMBER_THREAD_NATIVE
                                                               : MEMBER_THREAD_PTHREAD),
        .mutex = ruby_member(&ruby, address, MEMBER_THREAD_MUTEX),
        .is_queued = next && next != node,
        .is_stopped = status != CRUBY_THREAD_RUNNABLE,
        .is_untimed = status == CRUBY_THREAD_STOPPED_FOREVER,
        .is_blocking = ruby_member(&ruby, address, MEMBER_THREAD_BLOCKING),
        .awaits_io = ruby_member(&ruby, address, MEMBER_THREAD_WAITING) & WAITING_FOR_IO,
        .is_coroutine = ruby_member(&ruby, address, MEMBER_THREAD_COROUTINE),
        .has_scheduler = scheduler && scheduler != ruby.vm->layout.constants[CONSTANT_NIL],
    };
    if (thread->is_queued)
        thread->ahead = waiter_before(&ruby, thread->holder, node);
}

void ruby_read_threads(const struct ruby *ruby, pid_t tid, const uint64_t *addresses, size_t count,
                       struct ruby_thread *threads)
{
    struct thread_copy copies[MAX_RANGES];
    struct range ranges[MAX_RANGES] = {0};
    size_t size = size_of_thread_copy(&ruby->vm->layout);
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct range){addresses[i], copies[i].bytes, size};
    bool are_read = tid && proc_read_ranges(tid, ruby->memory, ranges, count);
    for (size_t i = 0; i < count; i++) {
        copies[i].rest = ruby->memory;
        copies[i].address = addresses[i];
        copies[i].size = size;
        if (!are_read)
            memory_read(ruby->memory, addresses[i], copies[i].bytes, size);
        parse_thread(ruby->vm, &copies[i], &threads[i]);
    }
}

/* Its status may say that it has ended: the main thread's does while it waits for the others. */
bool ruby_read_thread(const struct ruby *ruby, uint64_t address, struct ruby_thread *thread)
{
    ruby_read_threads(ruby, 0, &address, 1, thread);
    return thread->ec;
}

/* Ruby has no tid before 3.1, and a stale one after a fork before 3.3. The C library's is right. */
pid_t ruby_thread_tid(const struct ruby *ruby, const struct ruby_thread *thread,
                      struct proc_tasks *tasks)
{
    static const uint32_t places[] = {PTHREAD_TID_PLACES};
    uint64_t pthread = has(ruby, MEMBER_THREAD_NATIVE)
                           ? ruby_member(ruby, thread->native, MEMBER_NATIVE_PTHREAD)
                           : thread->native;
    for (size_t i = 0; pthread && i < ARRAY_SIZE(places); i++) {
        uint32_t inner;
        memory_read(ruby->memory, pthread + places[i], &inner, sizeof(inner));
        pid_t tid = proc_tasks_find(tasks, inner);
        if (tid)
            return tid;
    }
    return 0;
}

bool ruby_main_thread_is_first(const struct ruby *ruby, pid_t pid)
{
    CLEANUP(proc_tasks_deinit) struct proc_tasks tasks;
    proc_tasks_init(&tasks, pid);
    struct ruby_thread thread;
    return ruby_read_thread(ruby, memory_word(ruby->memory, ruby->vm->walker.main_thread),
                            &thread) &&
           ruby_thread_tid(ruby, &thread, &tasks) == pid;
}

uint64_t ruby_data_of(const struct ruby *ruby, uint64_t object)
{
    return (ruby_object_flags(ruby, object) & CRUBY_TYPE_MASK) == CRUBY_T_DATA
               ? ruby_member(ruby, object, MEMBER_DATA_POINTER)
               : 0;
}

char *ruby_thread_birthplace(const struct ruby *ruby, uint64_t proc)
{
    uint64_t iseq = ruby_member(ruby, ruby_data_of(ruby, proc), MEMBER_BLOCK_ISEQ);
    if (!ruby_is_imemo(ruby, iseq, CRUBY_IMEMO_ISEQ))
        return NULL;
    uint64_t body = ruby_member(ruby, iseq, MEMBER_ISEQ_BODY);
    uint64_t paths = ruby_member(ruby, body, MEMBER_BODY_PATH);
    uint64_t first = ruby_array_item(ruby, paths, 0);
    AUTO_FREE char *path = ruby_string(ruby, first ? first : paths);
    return path ? xasprintf("%s:%d", basename(path), ruby_first_line(ruby, body)) : NULL;
}

uint64_t ruby_thread_fiber(const struct ruby *ruby, const struct ruby_thread *thread)
{
    return ruby_member(ruby, thread->ec, MEMBER_EC_FIBER);
}

uint64_t ruby_mutex_holder(const struct ruby *ruby, uint64_t mutex)
{
    return memory_word(ruby->memory,
                       ruby_data_of(ruby, mutex) + mutex_holder_offset(ruby->vm->layout.version));
}
