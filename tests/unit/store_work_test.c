/* Context, runs and waits in files, in merges and in subsets. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "../support/profile_bytes.h"
#include "analysis/subset.h"
#include "base/compare.h"
#include "import/load.h"
#include "random.h"
#include "store/writer.h"

#define SAMPLES 300
#define SEEDS 20

typedef VEC(char *) line_list;

static uint32_t pick(uint64_t *seed, uint32_t choices)
{
    return (uint32_t)(random_uniform(seed) * choices);
}

static uint32_t add_label(struct profile *profile, uint32_t labels, const char *key,
                          uint32_t number)
{
    AUTO_FREE char *value = xasprintf("%s%u", key, number);
    uint32_t key_id = profile_string(profile, key);
    return profile_label(profile, labels, key_id, profile_string(profile, value));
}

/* Each of the three keys may begin a run within the one before. Identities use all their bits. */
static uint32_t add_runs(struct profile *profile, uint64_t *seed)
{
    uint32_t id = 0;
    for (enum work_key key = 0; work_key_has_runs(key); key++) {
        uint32_t number = pick(seed, 6);
        if (number >= 3)
            continue;
        const struct run parent = profile->runs.items[id];
        uint64_t identity = (parent.identity * 31 + key * 3ULL + number + 1) * 0x9e3779b97f4aULL;
        struct run run = {.identity = identity % (1ULL << RUN_IDENTITY_BITS),
                          .parent = id,
                          .work = add_label(profile, parent.work, work_key_name(key), number)};
        id = profile_run(profile, &run);
    }
    return id;
}

static void add_sample(struct profile *profile, uint64_t *seed)
{
    static const struct metric waits = {METRIC_NAME_WAITS, UNIT_NANOSECONDS, false};
    struct sample sample = {.weight = 1 + pick(seed, 1000000), .count = 1};
    sample.run = add_runs(profile, seed);
    struct context context = {.work = profile->runs.items[sample.run].work};
    if (pick(seed, 2))
        context.work = add_label(profile, context.work, "query", pick(seed, 3));
    if (pick(seed, 3) == 0) {
        struct error err;
        uint32_t metric;
        cr_assert(profile_metric(profile, &waits, &metric, &err));
        sample.metric = metric;
        context.awaited = add_label(profile, 0, AWAITED_PEER, pick(seed, 3));
    }
    sample.context = profile_context(profile, &context);
    profile_add_sample(profile, &sample);
}

static void spell_labels(FILE *out, const struct profile *profile, uint32_t id)
{
    for (; id; id = profile->labels.items[id].previous)
        fprintf(out, " %s=%s", profile_text(profile, profile->labels.items[id].key),
                profile_text(profile, profile->labels.items[id].value));
    fputs(" ;", out);
}

/* Adds a line for each sample, with all that its ids stand for. */
static void spell(line_list *lines, const struct profile *profile)
{
    vec_for_each (sample, &profile->samples) {
        char *line;
        size_t size;
        FILE *out = open_memstream(&line, &size);
        fprintf(out, "%s %" PRIu64, profile->metrics.items[sample->metric].name, sample->weight);
        spell_labels(out, profile, profile->contexts.items[sample->context].work);
        spell_labels(out, profile, profile->contexts.items[sample->context].awaited);
        for (uint32_t run = sample->run; run; run = profile->runs.items[run].parent) {
            fprintf(out, " run=%s", run_id(&profile->runs.items[run]).text);
            spell_labels(out, profile, profile->runs.items[run].work);
        }
        fclose(out);
        vec_push(lines, line);
    }
}

static void lines_deinit(line_list *lines)
{
    vec_for_each (line, lines)
        free(*line);
    vec_deinit(lines);
}

static int compare_lines(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

/* `profile` must have just those of `expected` that contain `part`. */
static void check_samples(const struct profile *profile, line_list *expected, const char *part)
{
    CLEANUP(lines_deinit) line_list found = {0};
    spell(&found, profile);
    vec_sort(&found, compare_lines);
    vec_sort(expected, compare_lines);
    size_t next = 0;
    vec_for_each (line, expected) {
        if (!strstr(*line, part))
            continue;
        cr_assert_lt(next, found.count);
        cr_assert_str_eq(found.items[next], *line);
        next++;
    }
    cr_assert(next > 0 && next == found.count);
}

/* It is flushed at random, and after some flushes its tables restart. */
static int record(uint64_t seed, line_list *lines)
{
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    int fd = memfd_create("profile", 0);
    struct store_writer *writer = store_writer_create(fd);
    for (int i = 1; i <= SAMPLES; i++) {
        add_sample(&profile, &seed);
        if (i < SAMPLES && pick(&seed, 20))
            continue;
        spell(lines, &profile);
        cr_assert(store_flush(writer, &profile, &err));
        if (pick(&seed, 3) == 0)
            profile_restart_tables(&profile);
    }
    store_writer_destroy(writer);
    return fd;
}

static void load(struct profile *profile, int fd)
{
    struct error err;
    cr_assert(import_fd(profile, fd, "test", &err), "%s", err.message);
    close(fd);
}

static void check_identities_differ(const struct profile *profile)
{
    CLEANUP(map_deinit) struct map identities = {0};
    vec_for_each (run, &profile->runs)
        map_put_number(&identities, run->identity, true);
    cr_assert_eq(identities.count, profile->runs.count);
}

Test(store_work, they_survive_flushes_restarts_merging_and_saving)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        CLEANUP(lines_deinit) line_list lines = {0};
        CLEANUP(profile_deinit) struct profile merged;
        CLEANUP(profile_deinit) struct profile saved;
        profile_init(&merged);
        profile_init(&saved);
        load(&merged, record(seed, &lines));
        check_samples(&merged, &lines, "");
        load(&merged, record(seed + SEEDS, &lines));
        check_samples(&merged, &lines, "");
        check_identities_differ(&merged);

        struct error err;
        int fd = memfd_create("profile", 0);
        cr_assert(store_write(fd, &merged, &err));
        load(&saved, fd);
        check_samples(&saved, &lines, "");
    }
}

static void check_subset(const struct profile *profile, line_list *lines, const char *where)
{
    AUTO_FREE char *text = xstrdup(where);
    struct condition condition;
    struct error err;
    cr_assert(condition_parse(text, &condition, &err));
    const struct selection selection = {.where = {.items = &condition, .count = 1}};
    CLEANUP(view_deinit) struct view view;
    cr_assert(view_init(&view, profile, &selection, &err));
    CLEANUP(subset_deinit) struct subset subset;
    subset_init(&subset, &view, false);
    check_samples(&subset.profile, lines, where);

    /* Nothing of what was left out is in its strings. */
    CLEANUP(lines_deinit) line_list kept = {0};
    spell(&kept, &subset.profile);
    vec_for_each (string, &subset.profile.strings.texts) {
        bool is_used = !*string;
        vec_for_each (line, &kept)
            is_used = is_used || strstr(*line, *string);
        cr_assert(is_used, "%s", *string);
    }
}

Test(store_work, a_subset_has_what_its_condition_selects_and_no_more)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        CLEANUP(lines_deinit) line_list lines = {0};
        CLEANUP(profile_deinit) struct profile profile;
        profile_init(&profile);
        load(&profile, record(seed, &lines));
        AUTO_FREE char *run = xasprintf("run=%s", run_id(&profile.runs.items[seed]).text);
        check_subset(&profile, &lines, run);
        check_subset(&profile, &lines, "endpoint=endpoint1");
        check_subset(&profile, &lines, "query=query2");
    }
}

/* The strings "j" and "k", the labels j=k and j=k,j=j, a context and a sample; then `section`. */
static bool loads_with(const uint8_t *section, size_t size)
{
    static const uint8_t head[] = {
        SECTION_STATUS,   11, 1, 100, 0, 0,   1, 1, 1, 0, 0, 0, 0, //
        SECTION_STRINGS,  4,  2, 'j', 2, 'k',                      //
        SECTION_LABELS,   6,  0, 1,   2, 1,   1, 1,                //
        SECTION_CONTEXTS, 5,  0, 0,   7, 0,   0,                   //
        SECTION_SAMPLES,  6,  0, 2,   1, 0,   0, 0,
    };
    CLEANUP(buffer_deinit) byte_buffer content = {0};
    buffer_bytes(&content, head, sizeof(head));
    buffer_bytes(&content, section, size);
    CLEANUP(buffer_deinit) byte_buffer file = file_of_one_chunk(content.items, content.count);
    AUTO_CLOSE int fd = memfd_create("profile", 0);
    cr_assert_eq(write(fd, file.items, file.count), (ssize_t)file.count);
    struct error err;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    return import_fd(&profile, fd, "test", &err);
}

#define LOADS_WITH(...) loads_with((const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

Test(store_work, work_must_be_of_a_context_and_of_labels_that_exist)
{
    cr_assert(LOADS_WITH(SECTION_WORK, 3, 1, 2, 1));
    cr_assert_not(LOADS_WITH(SECTION_WORK, 3, 0, 2, 1));
    cr_assert_not(LOADS_WITH(SECTION_WORK, 3, 2, 2, 1));
    cr_assert_not(LOADS_WITH(SECTION_WORK, 3, 1, 3, 1));
    cr_assert_not(LOADS_WITH(SECTION_WORK, 3, 1, 2, 3));
    cr_assert_not(LOADS_WITH(SECTION_WORK, 2, 1, 2));
}

Test(store_work, a_run_must_add_one_label_to_an_earlier_one)
{
    cr_assert(LOADS_WITH(SECTION_RUNS, 6, 2, 0, 1, 2, 1, 2));
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 2, 1, 1), "it is its own parent");
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 2, 0, 0), "it has no label");
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 2, 0, 2), "it has two");
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 6, 2, 0, 1, 2, 1, 1), "it has only its parent's");
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 1, 0, 1), "its identity is negative");
}

Test(store_work, only_a_sample_that_exists_is_in_a_run_that_does)
{
    cr_assert(LOADS_WITH(SECTION_RUNS, 3, 2, 0, 1, SECTION_SAMPLE_RUNS, 2, 0, 2));
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 2, 0, 1, SECTION_SAMPLE_RUNS, 2, 2, 2));
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 2, 0, 1, SECTION_SAMPLE_RUNS, 2, 1, 2));
    cr_assert_not(LOADS_WITH(SECTION_RUNS, 3, 2, 0, 1, SECTION_SAMPLE_RUNS, 2, 0, 4));
}
