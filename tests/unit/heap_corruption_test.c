/* The census of a real Ruby that has stopped itself, read through a memory that corrupts it. */
#include <criterion/criterion.h>

#include "base/text.h"
#include "hash.h"
#include "heap/json.h"
#include "heap/load.h"
#include "heap/take.h"
#include "heap/text.h"
#include "stopped_ruby.h"

#define ROUNDS 60
#define MEMORY_BYTES (16 << 20)

static const char program[] =
    "Pair = Struct.new(:left, :right); class Box; def initialize(item) @item = item end; end;"
    "HELD = Array.new(300) { |n| kept = [n] * (n % 20);"
    "  [Box.new(Pair.new('s' * n, (0..n % 12).to_h { [_1, 2**(60 + n)] })), -> { kept },"
    "   'x'.dup.tap { _1.instance_variable_set(:@a, kept) }, Queue.new << kept, kept.each] };"
    "$list = 300.times.reduce(nil) { |rest| Box.new(rest) }; Box.define_method(:m) { 1 };"
    "($fiber = Fiber.new { local = []; Fiber.yield }).resume; Thread.current[:a] = [];"
    "4.times { GC.start }; Process.kill(:STOP, $$)";

static struct stopped_ruby ruby;

static struct {
    uint64_t seed;
    uint64_t one_in; /* how many words there are to each corrupt one; zero if none is */
    uint64_t bytes_read;
} target;

static uint64_t chance_at(uint64_t place)
{
    return hash_mix(hash_mix(target.seed, place), 1) >> 8;
}

static uint64_t corrupted(uint64_t word, uint64_t address, uint64_t chance)
{
    uint64_t near = address + (chance >> 8) % 64 * sizeof(word) - 256;
    switch (chance % 7) {
    case 0:
        return hash_mix(chance, word);
    case 1:
        return word ^ 1ULL << (chance >> 8) % 64;
    case 2:
        return word ^ 1ULL << (chance >> 8) % 20; /* a type, a flag or a short length */
    case 3:
        return chance & 0x100 ? 0 : UINT64_MAX;
    case 4: /* these make cycles, and objects of the wrong type */
        return near;
    case 5:
        return word + 40 * ((chance >> 8) % 9 - 4);
    default:
        return memory_word(&ruby.live.memory, near);
    }
}

static bool read_corrupt(__attribute__((unused)) void *context, uint64_t address, void *into,
                         size_t size)
{
    target.bytes_read += size;
    if (!memory_read(&ruby.live.memory, address, into, size) ||
        (target.one_in && !(chance_at(address / 4096) % target.one_in)))
        return false;
    for (size_t at = -address % 8; target.one_in && at + sizeof(uint64_t) <= size; at += 8) {
        uint64_t chance = chance_at(address + at), word;
        if (chance % target.one_in)
            continue;
        memcpy(&word, (uint8_t *)into + at, sizeof(word));
        word = corrupted(word, address + at, chance / target.one_in);
        memcpy((uint8_t *)into + at, &word, sizeof(word));
    }
    return true;
}

static void start_ruby(void)
{
    stopped_ruby_start(&ruby, program);
}

static void end_ruby(void)
{
    stopped_ruby_end(&ruby);
}

static bool take(struct census *census)
{
    const struct memory memory = {.read = read_corrupt};
    const struct census_options options = {
        .c_variable = ruby.image.bias + ruby.image.binary->anchors[ANCHOR_rb_cComplex],
        .memory_bytes = MEMORY_BYTES,
    };
    struct error err = {0};
    target.bytes_read = 0;
    bool is_taken = census_take(census, &(struct ruby){&ruby.vm, &memory}, &options, &err);
    cr_assert(is_taken || strstr(err.message, "self-check"), "%s", err.message);
    cr_assert_lt(target.bytes_read, 1000ULL * MEMORY_BYTES);
    return is_taken;
}

static void assert_adds_up(const struct census *census)
{
    cr_assert_leq(all_objects(census->total) + census->garbage + census->gaps[GAP_OBJECTS],
                  census->slots);
    vec_for_each (class, &census->classes) {
        struct amount held = class->other_held;
        vec_for_each (holder, &class->holders)
            amount_add(&held, holder->amount);
        cr_assert(held.objects <= class->amount.objects &&
                  held.young_objects <= class->amount.young_objects);
    }
}

/* Whatever its names have become, it can be printed, read back and compared. */
static void assert_round_trip(const struct census *census)
{
    AUTO_FCLOSE FILE *file = tmpfile();
    census_write_json(census, NULL, file);
    rewind(file);
    struct error err = {0};
    CLEANUP(census_deinit) struct census loaded;
    cr_assert(census_read(&loaded, file, &err), "%s", err.message);
    CLEANUP(growth_deinit) struct growth growth;
    growth_init(&growth, &loaded, census);
    cr_assert_eq(growth.classes.count, 0);
    census_write_text(census, (struct census_limits){0}, file);
}

static uint64_t old_objects_of(const struct census *census, const char *name)
{
    vec_for_each (class, &census->classes)
        if (text_equal(class->name, name))
            return class->amount.objects;
    return 0;
}

Test(heap_corruption, gives_counted_gaps, .init = start_ruby, .fini = end_ruby, .timeout = 300)
{
    struct census census;
    cr_assert(take(&census));
    cr_assert_eq(old_objects_of(&census, "Box"), 600);
    for (enum census_gap gap = 0; gap < GAP_COUNT; gap++)
        cr_assert_eq(census.gaps[gap], 0, "%s", census_gap_key(gap));
    census_deinit(&census);

    uint64_t gaps[GAP_COUNT] = {0};
    for (target.seed = 1; target.seed <= ROUNDS; target.seed++) {
        target.one_in = 25ULL << target.seed % 6;
        if (take(&census)) {
            assert_adds_up(&census);
            assert_round_trip(&census);
        }
        for (enum census_gap gap = 0; gap < GAP_COUNT; gap++)
            gaps[gap] += census.gaps[gap];
        census_deinit(&census);
    }
    cr_assert(gaps[GAP_PAGES] && gaps[GAP_OBJECTS] && gaps[GAP_SIZES] && gaps[GAP_REFERENCES] &&
              gaps[GAP_ROOTS]);
}
