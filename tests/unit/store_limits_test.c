/* Whatever the writer writes, the reader reads: whole within each limit, marked and counted past
 * it. */
#include <criterion/criterion.h>
#include <sys/mman.h>

#include "base/text.h"
#include "export/export.h"
#include "export/report.h"
#include "import/load.h"
#include "profile/limits.h"
#include "random.h"
#include "store/format.h"
#include "store/writer.h"

#define ROUNDS 12

/* How large each thing in a profile is. */
struct sizes {
    size_t depth, labels, text, reasons, facts, notes;
    uint64_t start, weight, count;
};

static uint64_t pick(uint64_t *seed, uint64_t count)
{
    return (uint64_t)(random_uniform(seed) * (double)count);
}

/* Any five rounds in a row try each of these. */
static uint64_t around(uint64_t *seed, unsigned round, uint64_t limit)
{
    const uint64_t choices[] = {2 + pick(seed, 9), limit - 1, limit, limit + 1,
                                limit + 2 + pick(seed, limit + 9)};
    return choices[round % ARRAY_SIZE(choices)];
}

static struct sizes sizes_of(unsigned round)
{
    uint64_t seed = round;
    unsigned shift = round / 5;
    struct sizes sizes = {.count = round % 2 ? (1ULL << 56) - 1 : 1 + pick(&seed, 100)};
    sizes.depth = around(&seed, round, PROFILE_MAX_DEPTH);
    sizes.labels = around(&seed, round += shift, PROFILE_MAX_LABELS);
    sizes.text = around(&seed, round += shift, STRING_MAX_SIZE);
    sizes.reasons = around(&seed, round += shift, STATUS_MAX_REASONS);
    sizes.facts = around(&seed, round += shift, PROFILE_MAX_FACTS);
    sizes.notes = around(&seed, round += shift, PROFILE_MAX_NOTES);
    sizes.start = around(&seed, round += shift, PROFILE_MAX_AMOUNT);
    sizes.weight = around(&seed, round + shift, PROFILE_MAX_AMOUNT);
    return sizes;
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static char *text_of_size(size_t size)
{
    return memset(xcalloc(size + 1, 1), 'x', size);
}

static uint32_t numbered(struct profile *profile, size_t number)
{
    AUTO_FREE char *text = xasprintf("n%zu", number);
    return profile_string(profile, text);
}

static uint32_t push(struct profile *profile, uint32_t stack, uint32_t name)
{
    struct frame frame = {.name = name,
                          .file = profile_string(profile, "/a.haml"),
                          .line = -5,
                          .first_line = INT32_MIN};
    return stacks_push(&profile->stacks, stack, profile_frame(profile, &frame));
}

/* A recursion through twelve functions, which ends in one with a long name. */
static void add_sample(struct profile *profile, const struct sizes *sizes)
{
    AUTO_FREE char *text = text_of_size(sizes->text);
    struct sample sample = {.start_ns = sizes->start,
                            .weight = sizes->weight,
                            .count = sizes->count,
                            .state = STATE_STOPPED};
    for (size_t depth = 1; depth < sizes->depth; depth++)
        sample.stack = push(profile, sample.stack, numbered(profile, depth % 12));
    sample.stack = push(profile, sample.stack, profile_string(profile, text));
    struct context context = {
        .process = profile_add_process(profile, &(struct process){1, 1, .title = text})};
    for (size_t i = 0; i < sizes->labels; i++)
        context.labels =
            profile_label(profile, context.labels, numbered(profile, i), numbered(profile, 0));
    sample.context = profile_context(profile, &context);
    profile_add_sample(profile, &sample);
}

static void add_remarks(struct profile *profile, const struct sizes *sizes)
{
    AUTO_FREE char *text = text_of_size(sizes->text);
    for (size_t i = 0; i < sizes->facts; i++)
        profile_set_fact(profile, profile_text(profile, numbered(profile, i)), i ? "" : text);
    for (size_t i = 0; i < sizes->notes; i++)
        profile_note(profile, "%s", i ? profile_text(profile, numbered(profile, i)) : text);
}

static void check_text(const char *text, const struct sizes *sizes)
{
    cr_assert_eq(strlen(text), least(sizes->text, STRING_MAX_SIZE));
    cr_assert_eq(text_ends_with(text, MARKER_TRUNCATED), sizes->text > STRING_MAX_SIZE);
}

static void check_stack(const struct profile *profile, uint32_t stack, const struct sizes *sizes)
{
    CLEANUP(id_list_deinit) id_list frames = {0};
    stacks_unfold(&profile->stacks, stack, &frames);
    cr_assert_eq(frames.count, least(sizes->depth, PROFILE_MAX_DEPTH));
    size_t markers = 0, wrong = 0;
    for (size_t i = 0; i + 1 < frames.count; i++) {
        const struct frame *frame = &profile->frames.items[frames.items[i]];
        const char *name = profile_text(profile, frame->name);
        size_t depth = i + 1 + (markers ? sizes->depth - frames.count : 0);
        if (text_equal(name, MARKER_TRUNCATED))
            markers++;
        else
            wrong += strtoul(name + 1, NULL, 10) != depth % 12 || frame->line != -5;
    }
    cr_assert_eq(wrong, 0);
    cr_assert_eq(markers, sizes->depth > PROFILE_MAX_DEPTH);
    check_text(profile_text(profile, profile->frames.items[frames.items[frames.count - 1]].name),
               sizes);
}

static void check_sample(const struct profile *profile, const struct sample *sample,
                         const struct sizes *sizes)
{
    const struct context *context = &profile->contexts.items[sample->context];
    cr_assert_eq(sample->weight, least(sizes->weight, PROFILE_MAX_AMOUNT));
    cr_assert_eq((uint64_t)sample->count, sizes->count);
    cr_assert_eq((int)sample->state, STATE_STOPPED);
    cr_assert_eq(profile_label_count(profile, context->labels),
                 least(sizes->labels, PROFILE_MAX_LABELS));
    cr_assert_eq(profile_label_value(profile, context->labels, MARKER_TRUNCATED) != NULL,
                 sizes->labels > PROFILE_MAX_LABELS);
    check_text(profile->processes.items[context->process].title, sizes);
    check_stack(profile, sample->stack, sizes);
}

static uint64_t excess(uint64_t size, uint64_t limit)
{
    return size - least(size, limit);
}

static void load(struct profile *profile, int fd)
{
    struct error err;
    profile_init(profile);
    cr_assert(import_fd(profile, fd, "test", &err), "%s", err.message);
}

static void check_file(int fd, const struct sizes *sizes, size_t samples)
{
    CLEANUP(profile_deinit) struct profile profile;
    load(&profile, fd);
    cr_assert_eq(profile.samples.count, samples);
    vec_for_each (sample, &profile.samples) {
        check_sample(&profile, sample, sizes);
        cr_assert_eq(sample->start_ns, least(sizes->start, PROFILE_MAX_AMOUNT));
    }
    cr_assert_eq(profile.frames.items[1].first_line, INT32_MIN);
    check_text(profile.facts.items[0].value, sizes);
    check_text(profile.notes.items[0], sizes);
    cr_assert_eq(profile.facts.count, least(sizes->facts, PROFILE_MAX_FACTS));
    cr_assert_eq(profile.notes.count, least(sizes->notes, PROFILE_MAX_NOTES));

    uint64_t truncated = sizes->depth > PROFILE_MAX_DEPTH ? samples * sizes->count : 0;
    uint64_t labels = excess(sizes->labels, PROFILE_MAX_LABELS);
    cr_assert_eq(profile.counters.truncated, truncated);
    cr_assert_eq(*profile_reason(&profile, "depth_limit"), truncated);
    cr_assert_eq(*profile_reason(&profile, "label_limit"), labels ? samples * (labels + 1) : 0);
    cr_assert_eq(*profile_reason(&profile, "text_limit"),
                 sizes->text > STRING_MAX_SIZE ? 2 * samples + 2 : 0);
    cr_assert_eq(*profile_reason(&profile, "fact_limit"), excess(sizes->facts, PROFILE_MAX_FACTS));
    cr_assert_eq(*profile_reason(&profile, "note_limit"), excess(sizes->notes, PROFILE_MAX_NOTES));
    cr_assert_eq(*profile_reason(&profile, "number_limit"),
                 samples *
                     ((sizes->start > PROFILE_MAX_AMOUNT) + (sizes->weight > PROFILE_MAX_AMOUNT)));
}

Test(store_limits, what_is_written_at_once_is_read)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct sizes sizes = sizes_of(round);
        struct error err;
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile);
        add_sample(&profile, &sizes);
        add_remarks(&profile, &sizes);
        AUTO_CLOSE int fd = memfd_create("profile", 0);
        cr_assert(store_write(fd, &profile, &err));
        cr_assert_eq(profile.samples.items[0].weight, sizes.weight);
        cr_assert_eq(profile.counters.truncated, 0);
        check_file(fd, &sizes, 1);
    }
}

Test(store_limits, what_is_flushed_is_read_across_restarts)
{
    const unsigned flushes = 3;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct sizes sizes = sizes_of(round);
        struct error err;
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile);
        add_remarks(&profile, &sizes);
        AUTO_CLOSE int fd = memfd_create("profile", 0);
        struct store_writer *writer = store_writer_create(fd);
        for (unsigned flush = 0; flush < flushes; flush++) {
            add_sample(&profile, &sizes);
            cr_assert(store_flush(writer, &profile, &err));
            if (flush == round % 2)
                profile_restart_tables(&profile);
        }
        store_writer_destroy(writer);
        check_file(fd, &sizes, flushes);
    }
}

Test(store_limits, reasons_without_room_are_summed)
{
    for (unsigned round = 0; round < 5; round++) {
        size_t count = sizes_of(round).reasons;
        struct error err;
        CLEANUP(profile_deinit) struct profile profile;
        CLEANUP(profile_deinit) struct profile read;
        profile_init(&profile);
        AUTO_CLOSE int fd = memfd_create("profile", 0);
        struct store_writer *writer = store_writer_create(fd);
        for (size_t i = 0; i < count; i++) {
            /* At this length, a few hundred would not fit in a chunk. */
            AUTO_FREE char *name = xasprintf("%-*zu", STRING_MAX_SIZE, i);
            *profile_reason(&profile, name) = 3;
            if (i + 1 == count || i + 1 == STATUS_MAX_REASONS)
                cr_assert(store_flush(writer, &profile, &err));
        }
        store_writer_destroy(writer);

        load(&read, fd);
        uint64_t sum = 0;
        vec_for_each (reason, &read.counters.reasons)
            sum += reason->count;
        cr_assert_eq(sum, 3 * count);
        cr_assert(text_ends_with(read.counters.reasons.items[0].name, MARKER_TRUNCATED));
        cr_assert_eq(*profile_reason(&read, "other_reasons"),
                     3 * excess(count, STATUS_MAX_REASONS - 1));
    }
}

Test(store_limits, more_than_a_chunk_of_the_same_byte_is_read)
{
    const size_t count = CHUNK_MAX_SIZE / STRING_MAX_SIZE + 8;
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile read;
    profile_init(&profile);
    AUTO_FREE char *text = text_of_size(STRING_MAX_SIZE);
    for (size_t i = 0; i < count; i++)
        profile_bytes(&profile, text, STRING_MAX_SIZE - i);
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    cr_assert(store_write(fd, &profile, &err));
    load(&read, fd);
    cr_assert_eq(read.strings.bytes, profile.strings.bytes);
}

/* Exports a saved profile, as a command would, and reads the result. */
static void convert(const struct sizes *sizes, const char *format,
                    const struct report_options *options, struct profile *result)
{
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile saved;
    profile_init(&profile);
    add_sample(&profile, sizes);
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    cr_assert(store_write(fd, &profile, &err));
    load(&saved, fd);
    AUTO_FCLOSE FILE *out = tmpfile();
    cr_assert(export_profile(&saved, export_format_by_name(format, &err), options, out, &err), "%s",
              err.message);
    cr_assert_eq(fflush(out), 0);
    load(result, fileno(out));
    cr_assert_eq(result->samples.count, 1);
}

Test(store_limits, pprof_gives_back_what_it_was_given)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct sizes sizes = sizes_of(round);
        CLEANUP(profile_deinit) struct profile profile;
        convert(&sizes, "pprof", NULL, &profile);
        check_sample(&profile, profile.samples.items, &sizes);
    }
}

Test(store_limits, collapsed_stacks_give_back_what_they_were_given)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct sizes sizes = sizes_of(round);
        sizes.text = 10; /* the file and line share the name's limit */
        CLEANUP(profile_deinit) struct profile profile;
        convert(&sizes, "collapsed", &(struct report_options){.layout = TEXT_LINES}, &profile);
        cr_assert_eq((uint64_t)profile.samples.items[0].count, sizes.count);
        check_stack(&profile, profile.samples.items[0].stack, &sizes);
    }
}
