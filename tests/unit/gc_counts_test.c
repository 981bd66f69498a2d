/* Readings of a made-up collector, which begins a run while it is being read. */
#include "ruby/gc_counts.h"

#include <criterion/criterion.h>

#include "ruby/private.h"
#include "walk/ruby_state.h"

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

/* Those of a collector that sweeps. gc_stressful follows the `bits` of during_compacting. */
static uint32_t sweeping_flags(unsigned bits, uint32_t compacting, uint32_t stressful)
{
    return GC_MODE_SWEEPING | (1 | (compacting | stressful << bits) << 1) << GC_RUNNING_BIT;
}

static enum activity activity_in(const char *release, uint32_t flags)
{
    struct ruby_version version;
    cr_assert(ruby_version_parse(release, &version));
    return gc_activity(&(struct vm_gc){.compacting_flag = gc_compacting_flag(version)}, flags);
}

Test(gc_counts, compaction_is_told_from_stress_whether_its_flag_has_one_bit_or_two)
{
    const unsigned automatic = 1, on_request = 2;
    const char *const with_two[] = {"3.0.0", "3.0.2", "3.0.3"};
    for (size_t i = 0; i < ARRAY_SIZE(with_two); i++) {
        cr_assert_eq(activity_in(with_two[i], sweeping_flags(2, automatic, 0)),
                     ACTIVITY_GC_COMPACT);
        cr_assert_eq(activity_in(with_two[i], sweeping_flags(2, on_request, 0)),
                     ACTIVITY_GC_COMPACT);
        cr_assert_eq(activity_in(with_two[i], sweeping_flags(2, 0, 1)), ACTIVITY_GC_SWEEP);
    }
    const char *const with_one[] = {"2.7.0", "3.0.4", "3.0.7", "3.1.0", "4.0.0"};
    for (size_t i = 0; i < ARRAY_SIZE(with_one); i++) {
        cr_assert_eq(activity_in(with_one[i], sweeping_flags(1, 1, 0)), ACTIVITY_GC_COMPACT);
        cr_assert_eq(activity_in(with_one[i], sweeping_flags(1, 0, 1)), ACTIVITY_GC_SWEEP);
    }
    cr_assert_eq(gc_compacting_flag((struct ruby_version){2, 6, 0}), 0);
}
