/* Readings of a made-up collector, which begins a run while it is being read. */
#include "ruby/gc_counts.h"

#include <criterion/criterion.h>

#include "ruby/private.h"

#define OBJSPACE 0x1000

struct objspace {
    uint32_t flags;
    uint64_t room_for_reason[32];
    uint64_t minor_runs;
    uint64_t major_runs;
    uint64_t runs;
};

struct collector {
    struct objspace objspace;
    int reads_until_run;
};

static bool read_collector(void *context, uint64_t address, void *into, size_t size)
{
    struct collector *collector = context;
    if (collector->reads_until_run-- == 0) {
        collector->objspace.flags = GC_MODE_MARKING;
        collector->objspace.major_runs++;
        collector->objspace.runs++;
    }
    cr_assert(address >= OBJSPACE && address + size <= OBJSPACE + sizeof(struct objspace));
    memcpy(into, (const uint8_t *)&collector->objspace + (address - OBJSPACE), size);
    return true;
}

Test(gc_counts, a_run_that_has_just_begun_does_not_seem_over)
{
    struct ruby_vm vm = {.walker.gc = {
                             .flags = OBJSPACE,
                             .counts = OBJSPACE + offsetof(struct objspace, minor_runs),
                             .total = 2 * sizeof(uint64_t),
                         }};
    int before = 0, after = 0;
    for (int reads = 0; reads < 8; reads++) {
        struct collector collector = {{.minor_runs = 5, .major_runs = 2, .runs = 7}, reads};
        struct memory memory = {read_collector, &collector};
        struct gc_reading reading;
        if (!ruby_read_gc(&(struct ruby){.vm = &vm, .memory = &memory}, &reading))
            continue;
        cr_assert_eq(reading.flags, reading.runs == 8 ? GC_MODE_MARKING : 0, "read %d", reads);
        before += reading.runs == 7;
        after += reading.runs == 8;
    }
    cr_assert(before && after);
}
