/* Samples of other metrics than time, in files and in merges. */
#include <criterion/criterion.h>
#include <sys/mman.h>

#include "base/reader.h"
#include "import/load.h"
#include "store/format.h"
#include "store/writer.h"

static const struct metric TIME = {"time", UNIT_NANOSECONDS, false};
static const struct metric APPLES = {"apples", UNIT_ITEMS, false};
static const struct metric STOCK = {"stock", UNIT_BYTES, true};

static void add(struct profile *profile, const struct metric *metric, uint64_t weight)
{
    struct error err;
    uint32_t id;
    cr_assert(profile_metric(profile, metric, &id, &err), "%s", err.message);
    uint32_t stack = stacks_push(&profile->stacks, 0, profile_marker(profile, metric->name, 0));
    profile_add_sample(
        profile,
        &(struct sample){
            .start_ns = weight, .weight = weight, .count = 1, .metric = id, .stack = stack});
}

/* The samples have the weights 1, 2, 3 and so on. The tables restart after every second one. */
static int file_of(const struct metric *const *metrics, size_t count)
{
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    int fd = memfd_create("profile", 0);
    struct store_writer *writer = store_writer_create(fd);
    for (size_t i = 0; i < count; i++) {
        add(&profile, metrics[i], i + 1);
        if (i % 2 == 0 && i + 1 < count)
            continue;
        cr_assert(store_flush(writer, &profile, &err));
        profile_restart_tables(&profile);
    }
    store_writer_destroy(writer);
    return fd;
}

/* A file keeps no order among its metrics. */
static struct sample take_sample(struct profile *profile, const char *metric, uint64_t start_ns)
{
    vec_for_each (sample, &profile->samples) {
        struct sample found = *sample;
        if (found.start_ns != start_ns || found.metric != profile_find_metric(profile, metric))
            continue;
        *sample = profile->samples.items[--profile->samples.count];
        return found;
    }
    cr_assert_fail("no sample of %s", metric);
    return (struct sample){0};
}

static void check_samples(struct profile *profile, const struct metric *const *metrics,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct sample taken = take_sample(profile, metrics[i]->name, i + 1), *sample = &taken;
        const struct metric *metric = &profile->metrics.items[sample->metric];
        const struct frame *leaf =
            &profile->frames.items[profile->stacks.nodes.items[sample->stack].frame];
        cr_assert_str_eq(metric->name, metrics[i]->name);
        cr_assert_str_eq(profile_text(profile, leaf->name), metrics[i]->name);
        cr_assert(metric->unit == metrics[i]->unit && metric->is_level == metrics[i]->is_level);
        cr_assert(sample->weight == i + 1 && sample->start_ns == i + 1);
        cr_assert_eq(sample_span_ns(profile, sample), metrics[i] == &TIME ? i + 1 : 0);
    }
}

Test(store_metrics, metrics_are_merged_by_name_and_survive_saving)
{
    const struct metric *one[] = {&APPLES, &TIME, &STOCK, &APPLES, &TIME};
    const struct metric *other[] = {&STOCK, &STOCK, &TIME, &APPLES};
    AUTO_CLOSE int first = file_of(one, ARRAY_SIZE(one)),
                   second = file_of(other, ARRAY_SIZE(other));
    AUTO_CLOSE int both = memfd_create("profile", 0);
    struct error err;
    CLEANUP(profile_deinit) struct profile merged;
    CLEANUP(profile_deinit) struct profile saved;
    profile_init(&merged);
    profile_init(&saved);
    cr_assert(import_fd(&merged, first, "one", &err) && import_fd(&merged, second, "other", &err) &&
                  store_write(both, &merged, &err) && import_fd(&saved, both, "both", &err),
              "%s", err.message);
    cr_assert_eq(saved.metrics.count, 3);
    cr_assert_eq(saved.samples.count, ARRAY_SIZE(one) + ARRAY_SIZE(other));
    check_samples(&saved, one, ARRAY_SIZE(one));
    check_samples(&saved, other, ARRAY_SIZE(other));
}

Test(store_metrics, one_name_for_two_measures_does_not_merge)
{
    const struct metric *conflicting[] = {&(struct metric){"apples", UNIT_BYTES, false},
                                          &(struct metric){"apples", UNIT_ITEMS, true}};
    for (size_t i = 0; i < ARRAY_SIZE(conflicting); i++) {
        AUTO_CLOSE int first = file_of((const struct metric *[]){&APPLES}, 1),
                       second = file_of(&conflicting[i], 1);
        struct error err;
        CLEANUP(profile_deinit) struct profile merged;
        profile_init(&merged);
        cr_assert(import_fd(&merged, first, "one", &err));
        cr_assert_not(import_fd(&merged, second, "other", &err));
        cr_assert(strstr(err.message, "cannot merge other: two metrics are named 'apples'"));
    }
}

Test(store_metrics, no_more_metrics_are_taken_than_a_sample_can_name)
{
    struct error err;
    uint32_t id;
    CLEANUP(profile_deinit) struct profile profile;
    CLEANUP(profile_deinit) struct profile read;
    profile_init(&profile);
    profile_init(&read);
    for (int i = 1; i < PROFILE_MAX_METRICS; i++)
        add(&profile, &(struct metric){.name = (char[]){(char)('a' + i), '\0'}}, 1);
    cr_assert_not(profile_metric(&profile, &APPLES, &id, &err));
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    cr_assert(store_write(fd, &profile, &err) && import_fd(&read, fd, "test", &err));
    cr_assert_eq((int)read.samples.items[read.samples.count - 1].metric, PROFILE_MAX_METRICS - 1);
}

/* The kinds of section in a file of one chunk, as bits. */
static uint64_t sections_of(int fd)
{
    uint8_t stored[4096], plain[4096];
    ssize_t size =
        pread(fd, stored, sizeof(stored), STORE_HEADER_SIZE + sizeof(struct chunk_header));
    z_stream stream = {
        .next_in = stored, .avail_in = (uInt)size, .next_out = plain, .avail_out = sizeof(plain)};
    inflateInit2(&stream, -MAX_WBITS);
    cr_assert_eq(inflate(&stream, Z_FINISH), Z_STREAM_END);
    inflateEnd(&stream);
    uint64_t kinds = 0;
    for (struct reader chunk = reader_of(plain, stream.total_out); reader_left(&chunk);
         reader_bytes(&chunk, reader_varint(&chunk)))
        kinds |= 1ULL << reader_varint(&chunk);
    return kinds;
}

Test(store_metrics, a_reader_that_knows_only_time_sees_all_of_it_and_nothing_else)
{
    AUTO_CLOSE int time = file_of((const struct metric *[]){&TIME}, 1),
                   apples = file_of((const struct metric *[]){&APPLES}, 1);
    cr_assert_eq(sections_of(time) >> SECTION_SAMPLES, 1);
    cr_assert_eq(sections_of(apples) >> SECTION_SAMPLES & 1, 0);
}
