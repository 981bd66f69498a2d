#include "ruby/check_features.h"

#include "base/memory_cache.h"
#include "cruby_tables.h"
#include "ruby/objects.h"
#include "ruby/private.h"
#include "ruby/threads.h"

/* The process runs on meanwhile, so what it changes is read until it makes sense. */
#define ATTEMPTS 20

/* How far a patch release may have moved a member that no other check depends on. */
#define MAX_SHIFT 256

static bool is_of_type(const struct ruby *ruby, uint64_t value, uint64_t type)
{
    return (ruby_object_flags(ruby, value) & CRUBY_TYPE_MASK) == type;
}

static bool is_nil_or(const struct ruby *ruby, uint64_t value, uint64_t type)
{
    return value == ruby->vm->layout.constants[CONSTANT_NIL] || is_of_type(ruby, value, type);
}

static bool is_linked(const struct ruby *ruby, uint64_t node)
{
    return memory_word(ruby->memory, memory_word(ruby->memory, node) + LIST_PREVIOUS) == node;
}

/* Puts a member at the address where it was found, unless that is far from where it should be. */
static bool move_to(struct layout *layout, enum member_id id, uint64_t base, uint64_t address)
{
    if (address - base - layout_offset(layout, id) + MAX_SHIFT > 2ULL * MAX_SHIFT)
        return false;
    layout->members[id].offset = (uint32_t)(address - base);
    return true;
}

/* The main thread is the first of its list, and the main Ractor of its own. */
static bool lists_fit(struct ruby_vm *vm, const struct ruby *ruby, uint64_t thread)
{
    struct layout *layout = &vm->layout;
    uint64_t node = thread + layout_offset(layout, MEMBER_THREAD_NODE);
    uint64_t head = memory_word(ruby->memory, node + LIST_PREVIOUS);
    uint64_t ractor = ruby_member(ruby, thread, MEMBER_THREAD_RACTOR);
    if (!head || memory_word(ruby->memory, head) != node)
        return false;
    if (!layout_has(layout, MEMBER_THREAD_RACTOR))
        return move_to(layout, MEMBER_VM_THREADS, vm->address, head);

    /* The GVL lies between these two members, so it has moved as far as both have. */
    uint32_t given = layout_offset(layout, MEMBER_RACTOR_THREADS);
    if (!move_to(layout, MEMBER_RACTOR_THREADS, ractor, head))
        return false;
    uint32_t shift = layout_offset(layout, MEMBER_RACTOR_THREADS) - given;
    layout->members[MEMBER_GVL_OWNER].offset += shift;
    layout->members[MEMBER_GVL_QUEUE].offset += shift;
    layout->members[MEMBER_RACTOR_MAIN_THREAD].offset += shift;
    return ruby_member(ruby, ractor, MEMBER_RACTOR_MAIN_THREAD) == thread &&
           move_to(layout, MEMBER_RACTOR_NODE, ractor,
                   ruby_member(ruby, vm->address, MEMBER_VM_RACTORS));
}

static bool gvl_fits(const struct ruby *ruby, uint64_t thread)
{
    uint64_t holder = ruby_gvl_holder_of(ruby, thread);
    uint64_t owner = ruby_member(ruby, holder, MEMBER_GVL_OWNER);
    uint64_t locker = ruby_member(ruby, ruby->vm->address, MEMBER_VM_LOCK_OWNER);
    uint64_t node = thread + layout_offset(&ruby->vm->layout, MEMBER_THREAD_GVL_NODE);
    uint64_t owners_ec = ruby_member(ruby, owner, MEMBER_THREAD_EC);
    return (!owner || ruby_member(ruby, owners_ec, MEMBER_EC_THREAD) == owner) &&
           (!locker || ruby_member(ruby, locker, MEMBER_RACTOR_MAIN_THREAD)) &&
           is_linked(ruby, holder + layout_offset(&ruby->vm->layout, MEMBER_GVL_QUEUE)) &&
           (!memory_word(ruby->memory, node) || is_linked(ruby, node));
}

/* The status and the blocking region lie between two members whose types are known. */
static bool thread_fits(const struct ruby *ruby, uint64_t thread)
{
    uint64_t mutex = ruby_member(ruby, thread, MEMBER_THREAD_MUTEX);
    return is_of_type(ruby, ruby_member(ruby, thread, MEMBER_THREAD_TOP_SELF), CRUBY_T_OBJECT) &&
           is_of_type(ruby, ruby_member(ruby, thread, MEMBER_THREAD_GROUP), CRUBY_T_DATA) &&
           (!mutex || is_of_type(ruby, mutex, CRUBY_T_DATA));
}

static bool states_fit(struct ruby_vm *vm, const struct ruby *ruby, uint64_t thread)
{
    return lists_fit(vm, ruby, thread) && gvl_fits(ruby, thread) && thread_fits(ruby, thread);
}

static bool locals_fit(const struct ruby *ruby, uint64_t locals)
{
    if (ruby->vm->walker.locals_are_st_table)
        return ruby_member(ruby, locals, MEMBER_ST_ENTRIES) &&
               ruby_member(ruby, locals, MEMBER_ST_START) <=
                   ruby_member(ruby, locals, MEMBER_ST_BOUND);
    struct id_table table;
    return memory_read(ruby->memory, locals, &table, sizeof(table)) && table.count >= 0 &&
           table.count <= table.used && table.used <= table.capacity &&
           !(table.capacity & (table.capacity - 1));
}

/* Both tables are often absent, but a member between them is then nil, which neither is. */
static bool labels_fit(const struct ruby *ruby, uint64_t thread)
{
    uint64_t ec = ruby_member(ruby, thread, MEMBER_THREAD_EC);
    uint64_t locals = ruby_member(ruby, ec, MEMBER_EC_LOCALS);
    return ruby_id_tables_have_items(&ruby->vm->layout) && (!locals || locals_fit(ruby, locals)) &&
           is_nil_or(ruby, ruby_member(ruby, ec, MEMBER_EC_RECURSION), CRUBY_T_HASH) &&
           (!layout_has(&ruby->vm->layout, MEMBER_EC_STORAGE) ||
            is_nil_or(ruby, ruby_member(ruby, ec, MEMBER_EC_STORAGE), CRUBY_T_HASH));
}

static void turn_on_states(struct ruby_vm *vm)
{
    const struct layout *layout = &vm->layout;
    bool has_ractors = layout_has(layout, MEMBER_THREAD_RACTOR);
    vm->walker.gvl_owner =
        layout_offset(layout, MEMBER_GVL_OWNER) + (has_ractors ? 0 : vm->address);
    if (has_ractors)
        vm->walker.lock_owner = vm->address + layout_offset(layout, MEMBER_VM_LOCK_OWNER);
}

void ruby_check_features(struct ruby_vm *vm, const struct memory *memory)
{
    struct memory_cache cache;
    const struct ruby ruby = {vm, &cache.memory};
    uint64_t thread = memory_word(memory, vm->walker.main_thread);
    bool states = false, labels = false;
    for (size_t attempt = 0; !(states && labels) && attempt < ATTEMPTS; attempt++) {
        memory_cache_init(&cache, memory);
        states = states || states_fit(vm, &ruby, thread);
        labels = labels || labels_fit(&ruby, thread);
    }
    if (states)
        turn_on_states(vm);
    if (!labels)
        vm->walker.ec.locals = 0;
}
