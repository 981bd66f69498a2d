/* What Ruby 4.1 keeps otherwise than 4.0, over made-up memory: names, variables and collectors. */
#include "ruby/ractor_gc.h"

#include <criterion/criterion.h>

#include "ruby/gc_counts.h"
#include "ruby/heap_page.h"
#include "ruby/offsets.h"
#include "walk/ruby_ivars.h"
#include "walk/ruby_state.h"

enum {
    BASE = 0x1000,
    GLOBALS = BASE, /* the symbol table */
    MAIN_THREAD_VARIABLE = BASE + 0x40,
    ONLY_RACTOR = BASE + 0x48,
    LOCK_OWNER = BASE + 0x50,
    IDS = BASE + 0x100,
    DIRECTORY = BASE + 0x140,
    CHUNKS = BASE + 0x180,
    CHUNK = BASE + 0x1c0,
    NAME = BASE + 0x200,
    OBJECT = BASE + 0x280,
    FIELDS = BASE + 0x2c0,
    ST_ENTRIES = BASE + 0x380,
    SHAPES = BASE + 0x400,
    THREAD = BASE + 0x600,
    RACTOR = BASE + 0x800,
    OTHER_RACTOR = BASE + 0x900,
    OBJSPACE = BASE + 0x1000,
    OTHER_OBJSPACE = BASE + 0x1800,
    PAIRS = BASE + 0x2000,
    END = BASE + 0x5000,
};

/* In an objspace. */
enum {
    FLAGS = 8,
    HEAPS = 16,
    HEAP_SIZE = 32,
    HEAP_COUNT = 12,
    REASON = 500,
    MINOR = 576,
    COUNT = MINOR + 128,
};

enum {
    RUNNING = 1 << 6,
    GLOBAL = 1 << 7,
    COMPACTING = 1 << 8,
};

#define SERIAL (IDS_PER_ARRAY + 7)
#define ID (SERIAL << CRUBY_ID_SHIFT)
#define EXTENDED (1ULL << 30)

static uint64_t words[END / 8];
static struct ruby_vm vm;
static struct ruby_reader reader;
static struct table_search search;

WALK_INLINE struct ruby_reader *ruby_reader_of(__attribute__((unused)) walk_state state)
{
    return &reader;
}

WALK_INLINE struct table_search *table_search_of(__attribute__((unused)) walk_state state)
{
    return &search;
}

WALK_INLINE struct ruby_walk *ruby_walk_of(__attribute__((unused)) walk_state state)
{
    return NULL;
}

WALK_INLINE const struct context_rules *walk_rules(void)
{
    return NULL;
}

WALK_INLINE struct id_slot *method_slot_of(__attribute__((unused)) __u64 key)
{
    return NULL;
}

/* The walkers declare it, but none of those that are tested here calls it. */
__attribute__((unused)) WALK_INLINE struct id_slot *segment_slot_of(__attribute__((unused))
                                                                    __u64 key)
{
    return NULL;
}

static bool read_made_up(__attribute__((unused)) void *context, uint64_t address, void *into,
                         size_t size)
{
    return address >= BASE && address <= END - size &&
           memcpy(into, (const uint8_t *)words + address, size);
}

static const struct memory memory = {read_made_up, NULL};
static const struct ruby ruby = {&vm, &memory};

static uint64_t *at(uint64_t address)
{
    return &words[address / 8];
}

static void put_member(uint64_t address, enum member_id id, uint64_t value)
{
    const struct member *member = &vm.layout.members[id];
    memcpy((uint8_t *)words + address + member->offset, &value, member->size);
}

static void describe(enum member_id id, uint32_t offset, uint32_t size)
{
    vm.layout.members[id] = (struct member){.present = true, .offset = offset, .size = size};
}

static void describe_flag(enum member_id id, uint32_t bit, uint8_t bits)
{
    vm.layout.members[id] = (struct member){true, bit % 8, bits, FLAGS + bit / 8, 1};
}

static void describe_collector(void)
{
    describe(MEMBER_RACTOR_OBJSPACE, 24, 8);
    describe_flag(MEMBER_GC_MODE, 0, 2);
    describe_flag(MEMBER_GC_RUNNING, 6, 1);
    describe_flag(MEMBER_GC_GLOBAL, 7, 1);
    describe_flag(MEMBER_GC_COMPACTING, 8, 1);
    describe(MEMBER_GC_REASON, REASON, 4);
    describe(MEMBER_GC_MINOR_COUNT, MINOR, 8);
    describe(MEMBER_GC_MAJOR_COUNT, MINOR + 8, 8);
    describe(MEMBER_GC_COMPACT_COUNT, MINOR + 16, 8);
    describe(MEMBER_GC_COUNT, COUNT, 8);
    describe(MEMBER_GC_MARKING_TIME, COUNT + 8, 8);
    describe(MEMBER_GC_SWEEPING_TIME, COUNT + 32, 8);
    describe(MEMBER_GC_HEAPS, HEAPS, HEAP_COUNT * HEAP_SIZE);
    describe(MEMBER_GC_HEAP, 0, HEAP_SIZE);
    describe(MEMBER_GC_HEAP_SLOT_SIZE, 0, 2);
    describe(MEMBER_GC_HEAP_ALLOCATED, 8, 8);
    describe(MEMBER_GC_HEAP_FREED, 16, 8);
}

static void put_symbol(void)
{
    *at(GLOBALS + SYMBOLS_IDS) = IDS;
    *at(IDS) = *at(CHUNK) = CRUBY_T_DATA;
    put_member(IDS, MEMBER_DATA_POINTER, DIRECTORY);
    put_member(DIRECTORY, MEMBER_SYMBOL_CHUNK_COUNT, 2);
    put_member(DIRECTORY, MEMBER_SYMBOL_CHUNKS, CHUNKS);
    *at(CHUNKS + 8) = *at(CHUNKS + 16) = CHUNK;
    put_member(CHUNK, MEMBER_DATA_POINTER, PAIRS);
    *at(PAIRS) = IDS_PER_ARRAY;
    put_member(PAIRS + IDS_CHUNK_HEADER + SERIAL % IDS_PER_ARRAY * 16, MEMBER_SYMBOL_ENTRY_NAME,
               NAME);
    *at(NAME) = CRUBY_T_STRING;
    put_member(NAME, MEMBER_STRING_LENGTH, 4);
    memcpy(at(NAME + vm.walker.string.embedded), "@job", 5);
}

static void put_collector(void)
{
    *at(MAIN_THREAD_VARIABLE) = THREAD;
    *at(ONLY_RACTOR) = RACTOR;
    put_member(THREAD, MEMBER_THREAD_RACTOR, RACTOR);
    put_member(RACTOR, MEMBER_RACTOR_OBJSPACE, OBJSPACE);
    put_member(OTHER_RACTOR, MEMBER_RACTOR_OBJSPACE, OTHER_OBJSPACE);
    for (uint64_t i = 0, heap = OBJSPACE + HEAPS; i < HEAP_COUNT; i++, heap += HEAP_SIZE) {
        put_member(heap, MEMBER_GC_HEAP_SLOT_SIZE, 32 + 8 * i);
        put_member(heap, MEMBER_GC_HEAP_ALLOCATED, 1000);
        put_member(heap, MEMBER_GC_HEAP_FREED, 100);
    }
    put_member(OBJSPACE, MEMBER_GC_REASON, 0x100);
    put_member(OBJSPACE, MEMBER_GC_MINOR_COUNT, 5);
    put_member(OBJSPACE, MEMBER_GC_MAJOR_COUNT, 2);
    put_member(OBJSPACE, MEMBER_GC_COUNT, 7);
    put_member(OBJSPACE, MEMBER_GC_MARKING_TIME, 30);
    put_member(OBJSPACE, MEMBER_GC_SWEEPING_TIME, 4);
}

static bool locate_collector(void)
{
    vm.walker.gc = (struct vm_gc){0};
    ruby_locate_ractor_gc(&vm, &memory, ONLY_RACTOR);
    reader.vm = vm.walker;
    return vm.walker.gc.flags;
}

/* The layout of 4.0, with what 4.1 adds. */
static void create_vm(void)
{
    struct error err;
    cr_assert(
        layout_init(&vm.layout, (struct ruby_version){4, 0, 6}, &(struct layout_sources){0}, &err));
    vm.layout.version = (struct ruby_version){4, 1, 0};
    vm.layout.constants[CONSTANT_EXTENDED_SHAPE_FLAG] = EXTENDED;
    vm.layout.members[MEMBER_SHAPE_NEXT_INDEX].size = 1;
    describe(MEMBER_SYMBOL_CHUNK_COUNT, 0, 8);
    describe(MEMBER_SYMBOL_CHUNKS, 8, 8);
    describe(MEMBER_SYMBOL_ENTRY, 0, 16);
    describe(MEMBER_SYMBOL_ENTRY_NAME, 8, 8);
    describe_collector();
    cr_assert(walker_offsets_from(&vm.layout, &vm.walker, &err));
    vm.walker.symbols = GLOBALS;
    vm.walker.shapes = SHAPES;
    vm.walker.main_thread = MAIN_THREAD_VARIABLE;
    vm.walker.lock_owner = LOCK_OWNER;
    put_symbol();
    put_collector();
    walk_bind(&memory);
    cr_assert(locate_collector());
}

TestSuite(ruby_4_1, .init = create_vm);

Test(ruby_4_1, a_name_is_found_only_within_the_directory_and_in_a_chunk_of_the_known_form)
{
    cr_assert_eq(ruby_name_of_serial(&reader, SERIAL), NAME);
    cr_assert_eq(ruby_name_of_serial(&reader, SERIAL + 1), 0);
    cr_assert_eq(ruby_name_of_serial(&reader, SERIAL - IDS_PER_ARRAY), 0);
    cr_assert_eq(ruby_name_of_serial(&reader, SERIAL + IDS_PER_ARRAY), 0);
    *at(PAIRS) = 2ULL * IDS_PER_ARRAY;
    cr_assert_eq(ruby_name_of_serial(&reader, SERIAL), 0);
    cr_assert_not(reader.has_failed);
    *at(CHUNK) = CRUBY_T_MOVED;
    cr_assert_eq(ruby_name_of_serial(&reader, SERIAL), 0);
    cr_assert(reader.has_failed);
}

Test(ruby_4_1, variables_are_in_the_object_or_in_another_or_in_that_ones_table)
{
    uint64_t shape = SHAPES + vm.walker.shape.size, values = vm.walker.object.embedded;
    memset(at(shape), 0xff, vm.walker.shape.size);
    put_member(shape, MEMBER_SHAPE_NAME, ID);
    put_member(shape, MEMBER_SHAPE_NEXT_INDEX, 2);
    search.name = short_name_hash(ruby_hash_text(&reader, NAME));

    *at(OBJECT) = CRUBY_T_OBJECT | 1ULL << CRUBY_SHAPE_ID_SHIFT;
    *at(OBJECT + values + 8) = 11;
    cr_assert_eq(ruby_ivar(NULL, &reader, OBJECT), 11);

    *at(OBJECT) |= EXTENDED << CRUBY_SHAPE_ID_SHIFT;
    *at(OBJECT + values) = FIELDS;
    *at(FIELDS) = CRUBY_T_IMEMO | 1ULL << CRUBY_SHAPE_ID_SHIFT;
    *at(FIELDS + values + 8) = 13;
    cr_assert_eq(ruby_ivar(NULL, &reader, OBJECT), 13);

    *at(FIELDS) = CRUBY_T_IMEMO | (uint64_t)vm.walker.complex_flag << CRUBY_SHAPE_ID_SHIFT;
    put_member(FIELDS + values, MEMBER_ST_BOUND, 1);
    put_member(FIELDS + values, MEMBER_ST_ENTRIES, ST_ENTRIES);
    memcpy(at(ST_ENTRIES), &(struct st_entry){.key = ID, .value = 15}, sizeof(struct st_entry));
    cr_assert_eq(ruby_ivar(NULL, &reader, OBJECT), 15);
}

Test(ruby_4_1, the_counts_are_of_all_the_main_ractors_heaps_whose_pages_are_refused)
{
    struct gc_reading gc;
    struct allocated allocated;
    struct error err;
    cr_assert(ruby_read_gc(&ruby, &gc));
    cr_assert(gc.runs == 7 && gc.major_runs == 2 && gc.time_ns == 34 && gc.reason == 0x100);
    cr_assert(ruby_count_allocated(&ruby, &(struct allocator){0}, &allocated));
    cr_assert_eq(allocated_total(&allocated), HEAP_COUNT * 1000ULL);
    cr_assert_eq(ruby_count_live_objects(&ruby), HEAP_COUNT * 900ULL);
    cr_assert_not(ruby_find_heap_format(&ruby, &(struct heap_format){0}, &err));
    cr_assert_str_eq(err.message, "this rbpf cannot read the heap of Ruby 4.1");
}

Test(ruby_4_1, a_collector_that_is_not_as_expected_is_not_read)
{
    for (size_t id = MEMBER_RACTOR_OBJSPACE; id <= MEMBER_GC_HEAP_FREED; id++) {
        vm.layout.members[id].present = false;
        cr_assert_not(locate_collector(), "%zu", id);
        describe_collector();
    }
    static const enum member_id neighbours[] = {MEMBER_GC_RUNNING, MEMBER_GC_MAJOR_COUNT,
                                                MEMBER_GC_COUNT, MEMBER_GC_HEAP_FREED};
    for (size_t i = 0; i < ARRAY_SIZE(neighbours); i++) {
        vm.layout.members[neighbours[i]].offset += 8;
        cr_assert_not(locate_collector(), "%zu", i);
        describe_collector();
    }
    cr_assert(locate_collector());
    put_member(OBJSPACE + HEAPS + HEAP_SIZE, MEMBER_GC_HEAP_SLOT_SIZE, 0);
    cr_assert_not(locate_collector());
}

static enum activity activity_of(uint64_t ractor)
{
    return owner_activity(&reader.vm, ractor, ruby_gc_flags(&reader.vm));
}

Test(ruby_4_1, a_ractor_is_charged_for_its_own_runs_and_the_global_ones_that_it_drives)
{
    *at(OTHER_OBJSPACE + FLAGS) = RUNNING | GC_MODE_SWEEPING;
    *at(LOCK_OWNER) = RACTOR;
    cr_assert_eq(activity_of(RACTOR), ACTIVITY_RUNNING);
    cr_assert_eq(activity_of(OTHER_RACTOR), ACTIVITY_GC_SWEEP);
    *at(OBJSPACE + FLAGS) = *at(OTHER_OBJSPACE + FLAGS) |= GLOBAL | COMPACTING;
    cr_assert_eq(activity_of(RACTOR), ACTIVITY_GC_COMPACT);
    cr_assert_eq(activity_of(OTHER_RACTOR), ACTIVITY_RUNNING);
}

static bool stamps_last(void)
{
    struct gc_stamps first, second;
    ruby_gc_stamps(&reader, ruby_gc_flags(&reader.vm), 1, 1001, &first);
    ruby_gc_stamps(&reader, ruby_gc_flags(&reader.vm), 1, 1003, &second);
    return first.young == second.young || first.old == second.old;
}

Test(ruby_4_1, nothing_is_cached_while_another_collector_may_free_objects)
{
    cr_assert(stamps_last());
    *at(OBJSPACE + FLAGS) = RUNNING | GLOBAL | GC_MODE_MARKING;
    cr_assert_not(stamps_last());
    *at(OBJSPACE + FLAGS) = 0;
    *at(ONLY_RACTOR) = 0;
    cr_assert_not(stamps_last());
    *at(ONLY_RACTOR) = OTHER_RACTOR;
    cr_assert_not(stamps_last());
}
