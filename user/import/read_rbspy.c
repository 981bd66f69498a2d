/*
 * rbspy's raw files: a line such as "rbspy02", and then JSON, a value on each line. Version 0 has
 * bare stacks. Version 1 has samples, with a process, a thread and a time. Version 2 has a header
 * before those.
 */
#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

#define MAGIC "rbspy"
#define FIRST_LINE_SIZE 8
#define NEWEST_VERSION 2

struct importer {
    struct document document;
    bool wants_header;
    bool is_timed;  /* every sample is */
    bool is_on_cpu; /* every sample is */
    uint64_t rate;
};

static void importer_deinit(struct importer *importer)
{
    document_deinit(&importer->document);
}

/* 0 if there is none. */
static uint64_t read_time(struct document *document, const json_t *time)
{
    if (!json_is_object(time))
        return 0;
    return document_count(document, json_object_get(time, "secs_since_epoch"), "secs_since_epoch") %
               (1ULL << 32) * NS_PER_S +
           document_number(json_object_get(time, "nanos_since_epoch")) % NS_PER_S;
}

static uint32_t read_stack(struct document *document, const json_t *frames)
{
    struct profile *profile = document->profile;
    uint32_t stack = 0;
    for (size_t depth = json_array_size(frames); depth--;) {
        const json_t *frame = json_array_get(frames, depth);
        const char *name = member_text(frame, "name");
        const char *file = member_text(frame, "absolute_path");
        if (!file || file[0] != '/')
            file = member_text(frame, "relative_path");
        struct frame place = {.line = document_line(json_object_get(frame, "lineno"))};
        if (!name)
            return document_fail(document, "name");
        stack = stacks_push(&profile->stacks, stack, foreign_frame(profile, name, file, place));
    }
    return stack;
}

static void read_value(struct importer *importer, const json_t *value)
{
    struct document *document = &importer->document;
    struct profile *profile = document->profile;
    if (importer->wants_header) {
        importer->wants_header = false;
        importer->rate = document_number(json_object_get(value, "sample_rate"));
        profile->start_unix_ns = read_time(document, json_object_get(value, "start_time"));
        return;
    }
    struct context context = {.thread = document_number(json_object_get(value, "thread_id")),
                              .process = document_process(
                                  document, document_number(json_object_get(value, "pid")), NULL)};
    struct sample sample = {
        .start_ns = read_time(document, json_object_get(value, "time")),
        .count = 1,
        .context = profile_context(profile, &context),
        .stack = read_stack(
            document, json_is_array(value) ? value : document_array(document, value, "trace"))};
    importer->is_timed &= sample.start_ns > 0;
    importer->is_on_cpu &= json_is_true(json_object_get(value, "on_cpu"));
    foreign_sample(profile, sample);
}

/* The size of the next line with its end: 0 after the last, and too much if it is too long. */
static size_t next_line(struct input *input)
{
    for (size_t searched = 0;;) {
        size_t size = input_fill(input, searched + 1);
        const uint8_t *end = memchr(input_data(input) + searched, '\n', size - searched);
        if (end)
            return (size_t)(end - input_data(input)) + 1;
        if (size == searched || size > FOREIGN_LINE_MAX_SIZE)
            return size;
        searched = size;
    }
}

static bool read_line(struct importer *importer, const char *line, size_t size, struct error *err)
{
    if (size > FOREIGN_LINE_MAX_SIZE)
        return fail(err, "it is longer than the limit of %u MiB", FOREIGN_LINE_MAX_SIZE >> 20);
    if (size <= strlen("\r\n") && isspace((unsigned char)*line))
        return true;
    /* A negative line is written as a number of 64 bits, which is too large for an integer. */
    json_error_t problem;
    json_auto_t *value = json_loadb(line, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    if (!value)
        return fail(err, "its JSON is malformed: %s", problem.text);
    read_value(importer, value);
    return document_is_sound(&importer->document);
}

/* An rbspy that is killed leaves its file without an end. */
static bool read_lines(struct importer *importer, struct input *input, struct error *err)
{
    struct profile *profile = importer->document.profile;
    uint64_t number = 2;
    bool is_cut = false;
    for (size_t size; !is_cut && (size = next_line(input)); number++) {
        const char *line = (const char *)input_data(input);
        is_cut = !read_line(importer, line, size, err);
        if (is_cut && (line[size - 1] == '\n' || size > FOREIGN_LINE_MAX_SIZE ||
                       importer->document.failed || !profile->samples.count))
            return fail_within(err, "as an rbspy file: line %" PRIu64, number);
        input_skip(input, size);
    }
    if (profile->samples.count && (is_cut || (input->failed && !input->error.code))) {
        ++*profile_reason(profile, "file_damaged");
        profile_note(profile, "Only the first %s samples of an rbspy file are shown: %s",
                     format_count(profile->samples.count).text,
                     input->failed ? input->error.message : "it is cut off");
        input->failed = false;
    }
    return true;
}

static void set_times(const struct importer *importer, struct profile *profile)
{
    uint64_t period = importer->rate ? NS_PER_S / importer->rate : 0;
    if (!period && importer->is_timed && (period = periods_estimate(profile, TIMER_OF_PROCESS)))
        profile_note(profile,
                     "This rbspy file has no rate. Times take a sample as %s, the usual "
                     "time between two",
                     format_duration(period).text);
    if (!period) {
        periods_weigh_nominally(profile);
        return;
    }
    periods_weigh(profile, period);
    if (!importer->is_timed) {
        foreign_forget_times(profile);
        return;
    }
    vec_for_each (sample, &profile->samples)
        if (!profile->start_unix_ns || sample->start_ns < profile->start_unix_ns)
            profile->start_unix_ns = sample->start_ns;
    vec_for_each (sample, &profile->samples)
        sample->start_ns -= profile->start_unix_ns;
    periods_cover(profile);
}

bool looks_like_rbspy(const uint8_t *bytes, size_t size)
{
    return size >= FIRST_LINE_SIZE && memcmp(bytes, MAGIC, strlen(MAGIC)) == 0 &&
           isdigit(bytes[5]) && isdigit(bytes[6]) && (bytes[7] == '\n' || bytes[7] == '\r');
}

bool read_rbspy(struct input *input, struct profile *profile, struct error *err)
{
    const uint8_t *digits = input_data(input) + strlen(MAGIC);
    int version = (digits[0] - '0') * 10 + digits[1] - '0';
    if (version > NEWEST_VERSION)
        return fail(err,
                    "it is in version %d of rbspy's raw format, and rbpf knows those up to %d. "
                    "Convert it with 'rbspy report --format pprof'",
                    version, NEWEST_VERSION);
    input_skip(input, FIRST_LINE_SIZE);
    CLEANUP(importer_deinit)
    struct importer importer = {.wants_header = version == 2, .is_timed = true, .is_on_cpu = true};
    document_init(&importer.document, profile, err);
    if (!read_lines(&importer, input, err))
        return false;
    profile_set_fact(profile, FACT_IMPORTED, "rbspy");
    profile->mode = importer.is_on_cpu && profile->samples.count ? MODE_CPU : MODE_WALL;
    set_times(&importer, profile);
    foreign_name_main_threads(profile);
    if (profile->mode == MODE_WALL && profile->samples.count) {
        profile_note(profile,
                     "rbspy samples one thread of a process: the last to have had the GVL");
        states_find_waits(profile, "rbspy");
    }
    return true;
}
