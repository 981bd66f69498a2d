#include "ruby/fibers.h"

#include "base/memory_cache.h"
#include "ruby/objects.h"
#include "ruby/private.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20
#define HEAP_WALKS 3

/* How far into a fiber its execution context may begin, and its status may lie after that. */
#define MAX_EC_OFFSET 256
#define STATUS_SEARCH_WORDS 64

#define STATUS_MASK 3
#define STATUS_AND_FLAGS_MASK 0xff

/* Between the two lie a jump buffer that no fiber uses, and pointers. */
static bool find_status(const struct ruby *ruby, uint64_t fiber, struct fiber_format *format)
{
    format->status = format->ec + layout_size(&ruby->vm->layout, MEMBER_EC);
    for (size_t i = 0; i < STATUS_SEARCH_WORDS; i++, format->status += sizeof(uint64_t)) {
        uint64_t word = memory_word(ruby->memory, fiber + format->status);
        if (word && word <= STATUS_AND_FLAGS_MASK)
            return (word & STATUS_MASK) == FIBER_RESUMED || (word & STATUS_MASK) == FIBER_SUSPENDED;
    }
    return false;
}

static bool is_data_or_zero(const struct ruby *ruby, uint64_t value)
{
    return !value || (ruby_object_flags(ruby, value) & CRUBY_TYPE_MASK) == CRUBY_T_DATA;
}

static bool format_fits(const struct ruby *ruby, struct fiber_format *format)
{
    uint64_t thread = memory_word(ruby->memory, ruby->vm->walker.main_thread);
    uint64_t ec = ruby_member(ruby, thread, MEMBER_THREAD_EC);
    uint64_t address = ruby_member(ruby, ec, MEMBER_EC_FIBER);
    format->ec = (uint32_t)(ec - address);
    struct ruby_fiber fiber, resumer;
    return address && ec - address <= MAX_EC_OFFSET && find_status(ruby, address, format) &&
           ruby_read_fiber(ruby, format, address, &fiber) && is_data_or_zero(ruby, fiber.proc) &&
           (!fiber.resumer || ruby_read_fiber(ruby, format, fiber.resumer, &resumer));
}

bool ruby_find_fiber_format(const struct ruby *live, struct fiber_format *format, struct error *err)
{
    if (!ruby_find_heap_format(live, &format->heap, err))
        return false;
    struct memory_cache cache;
    for (size_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        memory_cache_init(&cache, live->memory);
        if (format_fits(&(struct ruby){live->vm, &cache.memory}, format))
            return true;
    }
    return fail(err, "the main thread's fiber fails the self-check");
}

enum data_kind {
    DATA_NOT_SEEN,
    DATA_FIBER,
    DATA_OTHER,
};

struct search {
    const struct ruby *ruby;
    struct fiber_list *list;
    struct map kinds; /* by rb_data_type_t */
    struct map found;
};

static void search_deinit(struct search *search)
{
    map_deinit(&search->kinds);
    map_deinit(&search->found);
}

/* A type begins with its name. The class is not exported, and may have subclasses. */
static bool is_fiber_type(struct search *search, uint64_t type)
{
    uint64_t kind = map_get_number(&search->kinds, type);
    if (kind == DATA_NOT_SEEN) {
        const struct memory *memory = search->ruby->memory;
        char name[sizeof("fiber")];
        memory_read(memory, memory_word(memory, type), name, sizeof(name));
        kind = memcmp(name, "fiber", sizeof(name)) == 0 ? DATA_FIBER : DATA_OTHER;
        if (search->kinds.count < RUBY_MAX_FIBERS)
            map_put_number(&search->kinds, type, kind);
    }
    return kind == DATA_FIBER;
}

static uint64_t word_in_slot(const struct ruby *ruby, const uint8_t *slot, enum member_id id)
{
    uint64_t word = 0;
    uint32_t offset = layout_offset(&ruby->vm->layout, id);
    if (offset <= GC_SMALLEST_SLOT - sizeof(word))
        memcpy(&word, slot + offset, sizeof(word));
    return word;
}

static void visit_data(void *context, __attribute__((unused)) uint64_t address, const uint8_t *slot)
{
    struct search *search = context;
    uint64_t fiber = word_in_slot(search->ruby, slot, MEMBER_DATA_POINTER);
    if (!fiber || !is_fiber_type(search, word_in_slot(search->ruby, slot, MEMBER_DATA_TYPE)) ||
        map_get_number(&search->found, fiber))
        return;
    search->list->is_cut = search->found.count == RUBY_MAX_FIBERS;
    if (search->list->is_cut)
        return;
    map_put_number(&search->found, fiber, true);
    vec_push(&search->list->addresses, fiber);
}

/* Compaction moves the objects but not their fibers, so the walks add up. */
bool ruby_list_fibers(const struct ruby *ruby, const struct fiber_format *format,
                      struct fiber_list *list, struct error *err)
{
    CLEANUP(search_deinit) struct search search = {.ruby = ruby, .list = list};
    const struct heap_visitor visitor = {GC_SMALLEST_SLOT, CRUBY_T_DATA, visit_data, &search};
    enum heap_outcome outcome = HEAP_DISTURBED;
    for (size_t walks = 0; outcome == HEAP_DISTURBED && walks < HEAP_WALKS; walks++)
        outcome = ruby_walk_heap(ruby, &format->heap, &visitor, err);
    list->is_disturbed = outcome == HEAP_DISTURBED;
    return outcome != HEAP_UNREADABLE;
}

static uint64_t identity_of(const struct ruby *ruby, uint64_t fiber, uint64_t ec)
{
    if (layout_has(&ruby->vm->layout, MEMBER_EC_SERIAL))
        return ruby_member(ruby, ec, MEMBER_EC_SERIAL);
    return ruby_version_at_least(ruby->vm->layout.version, 3, 0) ? fiber : 0;
}

/* What is freed keeps its contents for a while, but its object no longer leads to it. */
static bool is_alive(const struct ruby *ruby, const struct heap_format *heap,
                     const struct ruby_fiber *fiber)
{
    uint64_t self =
        memory_word(ruby->memory, fiber->address + fiber_self_offset(ruby->vm->layout.version));
    if (ruby_member(ruby, fiber->ec, MEMBER_EC_FIBER) != fiber->address)
        return false;
    return ruby_member(ruby, fiber->thread, MEMBER_THREAD_EC) == fiber->ec ||
           (ruby_data_of(ruby, self) == fiber->address && !ruby_is_garbage(ruby, heap, self));
}

bool ruby_read_fiber(const struct ruby *live, const struct fiber_format *format, uint64_t address,
                     struct ruby_fiber *fiber)
{
    struct memory_cache cache;
    memory_cache_init(&cache, live->memory);
    const struct ruby ruby = {live->vm, &cache.memory};
    uint64_t ec = address + format->ec, status = address + format->status;
    uint64_t proc = status - fiber_proc_distance(ruby.vm->layout.version);
    *fiber = (struct ruby_fiber){
        .address = address,
        .ec = ec,
        .thread = ruby_member(&ruby, ec, MEMBER_EC_THREAD),
        .proc = memory_word(ruby.memory, proc),
        .resumer = memory_word(ruby.memory, proc + sizeof(uint64_t)),
        .identity = identity_of(&ruby, address, ec),
        .frame = ruby_member(&ruby, ec, MEMBER_EC_CFP),
        .status = memory_word(ruby.memory, status) & STATUS_MASK,
    };
    return is_alive(&ruby, &format->heap, fiber);
}

uint64_t ruby_mutex_holding_fiber(const struct ruby *ruby, uint64_t mutex)
{
    return ruby_version_at_least(ruby->vm->layout.version, 3, 0)
               ? memory_word(ruby->memory, ruby_data_of(ruby, mutex))
               : 0;
}

/* The head of the ring of a mutex's waiters, or zero. */
static uint64_t find_waiters(const struct ruby *ruby, uint64_t mutex)
{
    static const uint32_t places[] = {MUTEX_WAITERS_PLACES};
    for (size_t i = 0; i < ATTEMPTS * ARRAY_SIZE(places); i++) {
        uint64_t head = mutex + places[i % ARRAY_SIZE(places)];
        if (memory_word(ruby->memory, memory_word(ruby->memory, head) + LIST_PREVIOUS) == head)
            return head;
    }
    return 0;
}

/* Returns what is left of `steps`. */
static size_t add_waiters(const struct ruby *ruby, uint64_t holder, uint64_t head, size_t steps,
                          struct map *holders)
{
    uint64_t previous = head;
    for (uint64_t node = memory_word(ruby->memory, head); holder && node != head && steps;
         steps--) {
        uint64_t words[3]; /* the fiber, the next node and the one before */
        if (!memory_read(ruby->memory, node - WAITER_FIBER_TO_NODE, words, sizeof(words)) ||
            words[2] != previous)
            break;
        if (words[0])
            map_put_number(holders, words[0], holder);
        previous = node;
        node = words[1];
    }
    return steps;
}

void ruby_find_mutex_waiters(const struct ruby *ruby, uint64_t thread, struct map *holders)
{
    if (!ruby_version_at_least(ruby->vm->layout.version, 3, 0))
        return;
    size_t steps = 2UL * RUBY_MAX_FIBERS;
    for (uint64_t mutex = ruby_member(ruby, thread, MEMBER_THREAD_MUTEXES); mutex && steps;) {
        uint64_t head = find_waiters(ruby, mutex);
        if (!head)
            return;
        steps = add_waiters(ruby, memory_word(ruby->memory, mutex), head, steps - 1, holders);
        mutex = memory_word(ruby->memory, head - sizeof(uint64_t));
    }
}
