#include "wall/snapshot_fibers.h"

#include "base/compare.h"
#include "base/text.h"

/* The methods of Fiber::Scheduler to which Ruby leaves a wait. */
static const struct {
    const char *name;
    enum thread_state state;
} hooks[] = {
    {"kernel_sleep", STATE_SLEEP}, {"block", STATE_LOCK},
    {"io_wait", STATE_IO},         {"io_select", STATE_IO},
    {"io_read", STATE_IO},         {"io_write", STATE_IO},
    {"io_pread", STATE_IO},        {"io_pwrite", STATE_IO},
    {"io_close", STATE_IO},        {"process_wait", STATE_IO},
    {"address_resolve", STATE_IO}, {"blocking_operation_wait", STATE_IO},
};

struct entry {
    struct ruby_fiber view;
    struct snapshot_fiber *fiber;
    struct entry *awaited; /* that must go on before this one can */
    size_t search;         /* the number of the search for a ring that passed here first */
};

struct fiber_reader {
    struct snapshot_reader *reader;
    const struct fiber_format *format;
    VEC(struct entry) entries;
    struct map threads;    /* by address: the index, plus one */
    struct map by_address; /* these two give an entry's index, plus one */
    struct map by_identity;
    struct map ended; /* by identity */
    size_t orphans;
};

static void fiber_reader_deinit(struct fiber_reader *fibers)
{
    vec_deinit(&fibers->entries);
    map_deinit(&fibers->threads);
    map_deinit(&fibers->by_address);
    map_deinit(&fibers->by_identity);
    map_deinit(&fibers->ended);
}

void found_fibers_deinit(struct found_fibers *found)
{
    vec_deinit(&found->list.addresses);
}

bool snapshot_find_fibers(const struct snapshot_reader *reader, struct found_fibers *found,
                          struct error *err)
{
    if (!ruby_find_fiber_format(&reader->ruby, &found->format, err) ||
        !ruby_list_fibers(&reader->ruby, &found->format, &found->list, err))
        return fail_within(err, "cannot find the fibers of process %d", reader->process->pid);
    struct profile *profile = &reader->snapshot->profile;
    if (found->list.is_disturbed)
        profile_note(profile, "major GCs kept running: if they compacted, fibers may be missing");
    if (found->list.is_cut)
        profile_note(profile, "fibers beyond the first %u are left out", RUBY_MAX_FIBERS);
    return true;
}

static struct entry *entry_at(const struct fiber_reader *fibers, const struct map *map,
                              uint64_t key)
{
    uint64_t number = key ? map_get_number(map, key) : 0;
    return number ? &fibers->entries.items[number - 1] : NULL;
}

static void add_entry(struct fiber_reader *fibers, const struct ruby_fiber *view,
                      const struct snapshot_fiber *fiber)
{
    struct snapshot_fiber *kept = xmalloc(sizeof(*kept));
    *kept = *fiber;
    AUTO_FREE char *block = ruby_thread_birthplace(&fibers->reader->ruby, view->proc);
    kept->block = profile_string(&fibers->reader->snapshot->profile, block);
    vec_push(&kept->thread->fibers, kept);
    vec_push(&fibers->entries, (struct entry){.view = *view, .fiber = kept});
    map_put_number(&fibers->by_address, view->address, fibers->entries.count);
    map_put_number(&fibers->by_identity, view->identity, fibers->entries.count);
}

static void add_current(struct fiber_reader *fibers, size_t index)
{
    const struct ruby_thread *view = &fibers->reader->views.items[index];
    struct snapshot_thread *thread = &fibers->reader->snapshot->threads.items[index];
    struct snapshot_fiber fiber = {
        .thread = thread,
        .state = thread->state,
        .is_deadlocked = thread->is_deadlocked,
        .stack = {.work = thread->stack.work, .lacks_context = thread->stack.lacks_context},
    };
    vec_for_each (frame, &thread->stack.frames)
        vec_push(&fiber.stack.frames, *frame);
    struct ruby_fiber current;
    uint64_t address = view->ec - fibers->format->ec;
    if (!ruby_read_fiber(&fibers->reader->ruby, fibers->format, address, &current))
        current = (struct ruby_fiber){.address = address};
    add_entry(fibers, &current, &fiber);
    map_put_number(&fibers->threads, view->address, index + 1);
}

static bool is_core(const struct profile *profile, const struct frame *frame)
{
    return frame->kind == FRAME_CFUNC ||
           text_starts_with(profile_text(profile, frame->file) ?: "", "<internal:");
}

static const char *bare_name(const char *name)
{
    const char *separator = strpbrk(name, "#.");
    return separator && !strchr(name, ' ') ? separator + 1 : name;
}

/* It waits if a core method has called one of the scheduler's hooks. */
static void find_wait(const struct profile *profile, struct snapshot_fiber *fiber)
{
    const id_list *frames = &fiber->stack.frames;
    for (size_t depth = frames->count; depth > 1; depth--) {
        const struct frame *callee = &profile->frames.items[frames->items[depth - 1]];
        const struct frame *caller = &profile->frames.items[frames->items[depth - 2]];
        const char *name = bare_name(profile_text(profile, callee->name) ?: "");
        for (size_t i = 0; is_core(profile, caller) && i < ARRAY_SIZE(hooks); i++) {
            if (!text_equal(name, hooks[i].name))
                continue;
            /* A condition variable sleeps too, through its Mutex. */
            bool is_condition =
                hooks[i].state == STATE_SLEEP &&
                !text_starts_with(profile_text(profile, caller->name) ?: "", "Kernel");
            fiber->phase = PHASE_WAITING;
            fiber->state = is_condition ? STATE_LOCK : hooks[i].state;
            return;
        }
    }
}

/*
 * The stack of a fiber that ends goes to the next one at once, so it is read between two looks at
 * the fiber. False if that has ended or is gone.
 */
static bool read_stack(struct fiber_reader *fibers, struct ruby_thread thread,
                       struct ruby_fiber *view, struct snapshot_stack *stack)
{
    thread.ec = view->ec;
    for (size_t attempt = 0; view->status != FIBER_CREATED && attempt < SNAPSHOT_ATTEMPTS;
         attempt++) {
        struct ruby_fiber before = *view;
        bool is_whole =
            snapshot_read_stack(fibers->reader, &thread, &(struct sample_record){0}, stack);
        if (!ruby_read_fiber(&fibers->reader->ruby, fibers->format, view->address, view) ||
            view->status == FIBER_TERMINATED || view->thread != before.thread)
            return false;
        if (view->status == FIBER_CREATED)
            *stack =
                (struct snapshot_stack){.frames = {stack->frames.items, 0, stack->frames.capacity}};
        if (is_whole && view->frame == before.frame && view->proc == before.proc)
            break;
    }
    return true;
}

static void add_parked(struct fiber_reader *fibers, uint64_t address)
{
    struct snapshot_reader *reader = fibers->reader;
    struct ruby_fiber view;
    if (map_get_number(&fibers->by_address, address) ||
        !ruby_read_fiber(&reader->ruby, fibers->format, address, &view))
        return;
    if (view.status == FIBER_TERMINATED) {
        map_put_number(&fibers->ended, view.identity, true);
        return;
    }
    size_t number = map_get_number(&fibers->threads, view.thread);
    fibers->orphans += !number && view.proc;
    if (!number)
        return;
    struct snapshot_fiber fiber = {.thread = &reader->snapshot->threads.items[number - 1]};
    if (!read_stack(fibers, reader->views.items[number - 1], &view, &fiber.stack)) {
        vec_deinit(&fiber.stack.frames);
        return;
    }
    fiber.phase = view.status == FIBER_CREATED ? PHASE_CREATED : PHASE_SUSPENDED;
    if (fiber.thread->has_scheduler)
        find_wait(&reader->snapshot->profile, &fiber);
    add_entry(fibers, &view, &fiber);
}

/* Under the address of each fiber that waits for a Mutex, the identity of its holder. */
static void read_waits(const struct snapshot_reader *reader, struct map *holders)
{
    vec_for_each (view, &reader->views) {
        ruby_find_mutex_waiters(&reader->ruby, view->address, holders);
        struct ruby_thread now;
        uint64_t holder = view->mutex && ruby_read_thread(&reader->ruby, view->address, &now)
                              ? ruby_mutex_holding_fiber(&reader->ruby, now.mutex)
                              : 0;
        if (holder)
            map_put_number(holders, ruby_thread_fiber(&reader->ruby, &now), holder);
    }
}

static void link_to_holder(const struct fiber_reader *fibers, struct entry *entry,
                           uint64_t identity)
{
    struct snapshot_fiber *fiber = entry->fiber;
    entry->awaited = entry_at(fibers, &fibers->by_identity, identity);
    if (fiber->phase != PHASE_CURRENT) {
        fiber->phase = PHASE_WAITING;
        fiber->state = STATE_LOCK;
    }
    if (!entry->awaited) {
        fiber->mutex =
            map_get_number(&fibers->ended, identity) ? MUTEX_HOLDER_ENDED : MUTEX_HOLDER_UNKNOWN;
        return;
    }
    fiber->mutex = MUTEX_HELD;
    fiber->mutex_holder = entry->awaited->fiber;
    fiber->mutex_holder->is_awaited = true;
    if (fiber->phase == PHASE_CURRENT)
        fiber->thread->mutex_holder = fiber->mutex_holder->thread;
}

/* Waits that were read at different moments could make a false ring, so each is read twice. */
static void link_to_holders(struct fiber_reader *fibers, const struct map *earlier)
{
    CLEANUP(map_deinit) struct map holders = {0};
    read_waits(fibers->reader, &holders);
    map_for_each (slot, &holders) {
        struct entry *entry = entry_at(fibers, &fibers->by_address, slot->key);
        if (entry && slot->number == map_get_number(earlier, slot->key) &&
            slot->number != entry->view.identity)
            link_to_holder(fibers, entry, slot->number);
    }
}

static void link_resumers(struct fiber_reader *fibers)
{
    vec_for_each (entry, &fibers->entries) {
        struct entry *resumer = entry_at(fibers, &fibers->by_address, entry->view.resumer);
        if (!resumer || resumer->fiber->phase == PHASE_CURRENT || resumer->fiber->mutex)
            continue;
        resumer->fiber->phase = PHASE_RESUMING;
        resumer->fiber->resumed = entry->fiber;
        resumer->awaited = entry;
    }
}

/* While a whole thread waits for a Mutex, none of its other fibers can go on. */
static void link_to_blocked_threads(struct fiber_reader *fibers)
{
    vec_for_each (entry, &fibers->entries) {
        size_t thread = snapshot_thread_index(fibers->reader->snapshot, entry->fiber->thread);
        struct entry *current = &fibers->entries.items[thread];
        if (!entry->awaited && entry != current && current->fiber->mutex &&
            fibers->reader->views.items[thread].mutex)
            entry->awaited = current;
    }
}

static void mark_ring(struct entry *first)
{
    struct entry *entry = first;
    do {
        entry->fiber->is_deadlocked = true;
        if (entry->fiber->phase == PHASE_CURRENT)
            entry->fiber->thread->is_deadlocked = true;
        entry = entry->awaited;
    } while (entry != first);
}

/* A ring without a Mutex can only come of fibers that switched while they were read. */
static bool ring_has_mutex(const struct entry *first)
{
    const struct entry *entry = first;
    while (!entry->fiber->mutex && entry->awaited != first)
        entry = entry->awaited;
    return entry->fiber->mutex;
}

static void find_deadlocks(struct fiber_reader *fibers)
{
    for (size_t search = 1; search <= fibers->entries.count; search++) {
        struct entry *entry = &fibers->entries.items[search - 1];
        for (; entry && !entry->search; entry = entry->awaited)
            entry->search = search;
        if (entry && entry->search == search && ring_has_mutex(entry))
            mark_ring(entry);
    }
}

/* Those that explain a hang come first. */
static int compare_fibers(const void *left, const void *right)
{
    const struct snapshot_fiber *a = *(struct snapshot_fiber *const *)left;
    const struct snapshot_fiber *b = *(struct snapshot_fiber *const *)right;
    const id_list *ours = &a->stack.frames, *theirs = &b->stack.frames;
    return compare_numbers(a->phase != PHASE_CURRENT, b->phase != PHASE_CURRENT)
        ?: compare_numbers(b->is_deadlocked, a->is_deadlocked)
        ?: compare_numbers(b->mutex, a->mutex) ?: compare_numbers(b->is_awaited, a->is_awaited)
        ?: compare_numbers(a->phase, b->phase)
        ?: compare_numbers(b->state, a->state)
        ?: compare_numbers(ours->count, theirs->count)
        ?: (ours->count ? memcmp(ours->items, theirs->items, ours->count * sizeof(*ours->items)) : 0)
        ?: compare_numbers(a->stack.work, b->stack.work)
        ?: compare_numbers(a->block, b->block)
        ?: compare_numbers((uintptr_t)a->mutex_holder, (uintptr_t)b->mutex_holder);
}

static void number_fibers(struct snapshot *snapshot)
{
    vec_for_each (thread, &snapshot->threads) {
        vec_sort(&thread->fibers, compare_fibers);
        for (uint32_t i = 0; i < thread->fibers.count; i++)
            thread->fibers.items[i]->index = i;
    }
}

void snapshot_add_fibers(struct snapshot_reader *reader, const struct found_fibers *found)
{
    CLEANUP(fiber_reader_deinit)
    struct fiber_reader fibers = {.reader = reader, .format = &found->format};
    CLEANUP(map_deinit) struct map holders = {0};
    read_waits(reader, &holders);
    for (size_t i = 0; i < reader->views.count; i++)
        add_current(&fibers, i);
    vec_for_each (address, &found->list.addresses)
        add_parked(&fibers, *address);

    link_to_holders(&fibers, &holders);
    link_resumers(&fibers);
    link_to_blocked_threads(&fibers);
    find_deadlocks(&fibers);
    number_fibers(reader->snapshot);
    if (fibers.orphans)
        profile_note(&reader->snapshot->profile,
                     "fibers whose thread has ended cannot run again, and are left out: %zu",
                     fibers.orphans);
}
