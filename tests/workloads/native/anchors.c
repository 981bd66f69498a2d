/* Functions of the shapes of Ruby's that rbpf traces, for any compiler. It needs no library, and
 * never runs. */
#include "anchors.h"

#include <stdbool.h>
#include <stddef.h>

struct objspace {
    size_t limit, increase;
    struct {
        unsigned mode : 2, immediate_sweep : 1, disabled : 1, dont_incremental : 1, running : 1;
        unsigned compacting : 1, stressful : 1, has_hook : 1, minor : 1, incremental : 1;
    } flags;
    size_t heaps[100];
    size_t count;
};

struct vm {
    size_t others[150];
    struct objspace *objspace;
};

struct ec {
    size_t others[15];
    size_t errinfo;
};

struct shape {
    size_t words[5];
};

struct objspace the_objspace = {1};
struct vm the_vm = {.objspace = &the_objspace};
struct vm *current_vm = &the_vm;
struct shape the_shapes[2] = {{{1}}};
struct shape *shape_list = the_shapes;
volatile unsigned next_id = 1;
__thread struct ec *current_ec;

/* For the stack protector. */
unsigned long __stack_chk_guard = 1;
void __stack_chk_fail(void)
{
    __builtin_trap();
}

static inline struct vm *get_vm(void)
{
    return current_vm;
}

/* Up to 3.3. */
int during_gc(void)
{
    struct vm *vm = get_vm();
    struct objspace *objspace;
    if (!vm)
        return false;
    objspace = vm->objspace;
    return objspace->flags.running;
}

static void *get_objspace(void)
{
    return get_vm()->objspace;
}

static bool collector_is_running(void *opaque)
{
    struct objspace *objspace = opaque;
    return objspace->flags.running;
}

/* From 3.4 on. */
int during_modular_gc(void)
{
    if (!get_vm())
        return false;
    return collector_is_running(get_objspace());
}

size_t gc_count(void)
{
    return ((struct objspace *)get_objspace())->count;
}

size_t symbol_count(void)
{
    return next_id;
}

static inline unsigned load_atomically(volatile unsigned *word, int order)
{
    return __atomic_load_n(word, order);
}

/* From 4.0 on. */
size_t atomic_symbol_count(void)
{
    return load_atomically(&next_id, __ATOMIC_SEQ_CST) - 1;
}

struct shape *shape_by_id(unsigned id)
{
    struct shape *shape = &shape_list[id];
    return shape;
}

__attribute__((noinline)) struct ec *get_ec(void)
{
    return current_ec;
}

size_t errinfo(void)
{
    return get_ec()->errinfo;
}

const struct anchor_case anchor_cases[ANCHOR_COUNT] = {
    {"during_gc", during_gc, &the_objspace.flags, 3, 5},
    {"during_modular_gc", during_modular_gc, &the_objspace.flags, 3, 5},
    {"gc_count", gc_count, &the_objspace.count, 3},
    {"symbol_count", symbol_count, (const void *)&next_id, 1},
    {"atomic_symbol_count", atomic_symbol_count, (const void *)&next_id, 1},
    {"shape_by_id", shape_by_id, &shape_list, 1},
    {"errinfo", errinfo, NULL, 2},
};
