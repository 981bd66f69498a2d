/* The way from a kernel thread to its Ruby thread, over made-up memory with pages that are away. */
#include "walk/ruby_context.h"

#include <criterion/criterion.h>

#include "ruby/offsets.h"
#include "walk/ruby_thread.h"

enum {
    PAGE = 0x1000,
    TLS = PAGE,
    DTV = 2 * PAGE,
    BLOCK = 3 * PAGE,
    GLOBALS = 4 * PAGE,
    EC = 5 * PAGE,
    THREAD = 6 * PAGE,
    MAIN_EC = 7 * PAGE,
    MAIN_THREAD = 8 * PAGE,
    STACK = 9 * PAGE,
    END = 10 * PAGE,
};

static uint64_t words[END / 8];
static uint64_t away; /* the page that cannot be read */
static struct ruby_reader reader;
static struct thread_search search;

WALK_INLINE struct ruby_reader *ruby_reader_of(__attribute__((unused)) walk_state state)
{
    return &reader;
}

WALK_INLINE struct thread_search *thread_search_of(__attribute__((unused)) walk_state state)
{
    return &search;
}

static bool read_words(__attribute__((unused)) void *context, uint64_t address, void *into,
                       size_t size)
{
    if (address < PAGE || address > END - size || address / PAGE == away / PAGE)
        return false;
    memcpy(into, (const uint8_t *)words + address, size);
    return true;
}

static void put(uint64_t address, uint64_t value)
{
    words[address / 8] = value;
}

/* Up to 2.7, the main thread has the GVL, so the other must be sought. */
static void create_vm(enum ec_source source)
{
    static const struct memory memory = {read_words, NULL};
    struct ruby_version version =
        source == EC_IN_GLOBAL ? (struct ruby_version){2, 7, 8} : (struct ruby_version){3, 4, 0};
    struct layout layout;
    struct error err;
    struct vm *vm = &reader.vm;
    cr_assert(layout_init(&layout, version, &(struct layout_sources){0}, &err));
    cr_assert(walker_offsets_from(&layout, vm, &err));
    vm->ec_source = source;
    vm->ec_place = source == EC_IN_GLOBAL ? GLOBALS : 64;
    vm->main_thread = GLOBALS + 8;
    vm->dtv_offset = 32;
    walk_bind(&memory);

    memset(words, 0, sizeof(words));
    put(TLS + 64, EC);
    put(TLS + TLS_DTV_POINTER, DTV);
    put(DTV + 32, BLOCK);
    put(BLOCK + 64, EC);
    put(GLOBALS, MAIN_EC);
    put(GLOBALS + 8, MAIN_THREAD);
    put(MAIN_EC + vm->ec.thread, MAIN_THREAD);
    put(MAIN_THREAD + vm->thread.node, THREAD + vm->thread.node);
    put(THREAD + vm->thread.node, MAIN_THREAD + vm->thread.node);
    if (source == EC_IN_GLOBAL)
        put(THREAD + vm->thread.pthread, TLS);
    put(THREAD + vm->thread.ec, EC);
    put(EC + vm->ec.thread, THREAD);
    put(EC + vm->ec.stack, STACK);
    put(EC + vm->ec.stack_size, PAGE / 8);
    put(EC + vm->ec.cfp, END - vm->frame.size);
}

static enum context_status status_without(uint64_t page)
{
    struct ruby_context context;
    away = page;
    return ruby_load_context(&reader, ruby_find_ec(NULL, &reader.vm, TLS), &context);
}

Test(ruby_context, no_page_on_the_way_is_taken_for_a_thread_without_ruby)
{
    static const uint64_t ways[][6] = {
        [EC_IN_GLOBAL] = {GLOBALS, MAIN_THREAD, THREAD, EC},
        [EC_IN_STATIC_TLS] = {TLS, EC, THREAD},
        [EC_IN_MODULE_TLS] = {TLS, DTV, BLOCK, EC, THREAD},
    };
    for (enum ec_source source = 0; source < sizeof(ways) / sizeof(ways[0]); source++) {
        create_vm(source);
        cr_assert_eq(status_without(0), CONTEXT_LIVE);
        for (const uint64_t *page = ways[source]; *page; page++)
            cr_assert_eq(status_without(*page), CONTEXT_UNREADABLE, "%u, %#lx", source, *page);
    }
}

Test(ruby_context, a_thread_that_never_ran_ruby_has_none)
{
    create_vm(EC_IN_STATIC_TLS);
    put(TLS + 64, 0);
    cr_assert_eq(status_without(0), CONTEXT_NONE);
    create_vm(EC_IN_MODULE_TLS);
    put(DTV + 32, ~0ULL);
    cr_assert_eq(status_without(0), CONTEXT_NONE);
    create_vm(EC_IN_GLOBAL);
    put(THREAD + reader.vm.thread.pthread, DTV);
    cr_assert_eq(status_without(0), CONTEXT_NONE);
}

Test(ruby_context, a_thread_or_a_vm_that_has_ended_has_none)
{
    create_vm(EC_IN_STATIC_TLS);
    put(EC + reader.vm.ec.stack, 0);
    cr_assert_eq(status_without(THREAD), CONTEXT_NONE);
    create_vm(EC_IN_GLOBAL);
    put(GLOBALS + 8, 0);
    cr_assert_eq(status_without(0), CONTEXT_NONE);
}
