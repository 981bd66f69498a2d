/* Collapsed stacks: on each line, frames from root to leaf between semicolons, and a count. */
#include <ctype.h>
#include <inttypes.h>

#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"

/* Keeps a file with no LF from being searched to its end for each line. */
#define SEARCH_STEP 1024

/* Lines that average more than this hold nanoseconds, as rperf's do. */
#define NANOSECOND_AVERAGE 500000

/* A file with a bad line is taken for collapsed stacks if, of so many more, few are bad. */
#define LINES_TO_JUDGE_BY 100
#define GOOD_LINES_PER_BAD 4

struct parser {
    struct profile *profile;
    uint64_t stacks;  /* the good lines that are not blank */
    uint64_t rounded; /* counts that were not whole */
    struct strings spellings;
    id_list frames; /* by spelling */
};

static void parser_deinit(struct parser *parser)
{
    strings_deinit(&parser->spellings);
    vec_deinit(&parser->frames);
}

static const char *trim_end(const char *start, const char *end)
{
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return end;
}

/* A template's lines may be negative. */
static bool is_line_number(const char *text)
{
    text += *text == '-';
    return *text && !text[strspn(text, "0123456789")];
}

/* rbspy writes "name - path:line" and "name - (unknown)". */
static uint32_t parse_frame(struct profile *profile, const char *spelling)
{
    AUTO_FREE char *name = xstrdup(spelling);
    struct frame frame = {0};
    char *dash = strstr(name, " - ");
    char *place = dash ? dash + strlen(" - ") : NULL;
    char *colon = place ? strrchr(place, ':') : NULL;
    if (colon && is_line_number(colon + 1)) {
        frame.line = foreign_line(strtoll(colon + 1, NULL, 10));
        *colon = *dash = '\0';
    } else if (place && (strcmp(place, "(unknown)") == 0 || strchr(place, '/'))) {
        *dash = '\0';
    } else {
        place = NULL;
    }
    return foreign_frame(profile, name, place, frame);
}

static uint32_t frame_of(struct parser *parser, const char *start, const char *end)
{
    uint32_t spelling = strings_intern(&parser->spellings, start, (size_t)(end - start));
    if (spelling == parser->frames.count)
        vec_push(&parser->frames,
                 parse_frame(parser->profile, parser->spellings.texts.items[spelling]));
    return parser->frames.items[spelling];
}

static bool parse_count(struct parser *parser, const char *start, const char *end, uint64_t *count,
                        struct error *err)
{
    *count = 0;
    const char *next = start;
    for (; next < end && isdigit((unsigned char)*next); next++) {
        *count = *count * 10 + (uint64_t)(*next - '0');
        if (*count >= FOREIGN_COUNT_LIMIT)
            return fail(err, "its count is past the limit of 2^56");
    }
    /* Scripts that scale counts write such as 12.0 or 12.5. */
    if (next > start && end - next >= 2 && *next == '.') {
        *count += next[1] >= '5' && *count + 1 < FOREIGN_COUNT_LIMIT;
        bool whole = true;
        for (next++; next < end && isdigit((unsigned char)*next); next++)
            whole &= *next == '0';
        parser->rounded += !whole;
    }
    return next == end || fail(err, "it does not end in a space and a count");
}

static bool parse_line(struct parser *parser, const char *start, const char *end, struct error *err)
{
    end = trim_end(start, end);
    while (start < end && isspace((unsigned char)*start))
        start++;
    if (start == end || (*start == '#' && (start + 1 == end || start[1] == ' ')))
        return true;

    const char *number = end;
    while (number > start && !isblank((unsigned char)number[-1]))
        number--;
    uint64_t count;
    if (!parse_count(parser, number, end, &count, err))
        return false;
    end = trim_end(start, number);
    if (start == end)
        return fail(err, "it has a count but no stack");

    struct profile *profile = parser->profile;
    uint32_t stack = 0;
    while (start < end) {
        const char *separator = memchr(start, ';', (size_t)(end - start)) ?: end;
        if (separator > start)
            stack = stacks_push(&profile->stacks, stack, frame_of(parser, start, separator));
        start = separator + 1;
    }
    parser->stacks++;
    if (count)
        foreign_sample(profile, (struct sample){.count = count, .stack = stack});
    return foreign_check_size(profile, err);
}

/* The first LF, or CR that no LF follows, or NULL. */
static const uint8_t *find_line_end(const uint8_t *start, const uint8_t *end)
{
    for (const uint8_t *next = start; next < end; next += SEARCH_STEP) {
        size_t size = end - next < SEARCH_STEP ? (size_t)(end - next) : SEARCH_STEP;
        const uint8_t *feed = memchr(next, '\n', size);
        const uint8_t *carriage = memchr(next, '\r', feed ? (size_t)(feed - next) : size);
        if (carriage && carriage + 1 < end && carriage[1] != '\n')
            return carriage;
        if (feed)
            return feed;
    }
    return NULL;
}

/* The size of the next line with its end: 0 after the last, and too much if it is too long. */
static size_t next_line(struct input *input)
{
    for (size_t searched = 0;;) {
        size_t size = input_fill(input, searched + 1);
        const uint8_t *data = input_data(input);
        const uint8_t *end = find_line_end(data + (searched ? searched - 1 : 0), data + size);
        if (end)
            return (size_t)(end - data) + 1;
        if (size == searched || size > FOREIGN_LINE_MAX_SIZE)
            return size;
        searched = size;
    }
}

static void weigh_samples(struct profile *profile)
{
    size_t lines = profile->samples.count;
    if (!lines || profile->counters.samples / lines <= NANOSECOND_AVERAGE) {
        periods_weigh_nominally(profile);
        return;
    }
    /* The counts stay as they came, since they may be true counts after all. */
    vec_for_each (sample, &profile->samples)
        sample->weight = sample->count;
    profile_note(profile, "The numbers of these collapsed stacks are so large that they were taken "
                          "for nanoseconds, as rperf's are");
    profile_mark_untimed(profile);
}

static bool read_line(struct parser *parser, struct input *input, size_t size, struct error *err)
{
    const char *line = (const char *)input_data(input);
    input_skip(input, size);
    if (memchr(line, '\0', size))
        return fail(err, "it is not text");
    if (size > FOREIGN_LINE_MAX_SIZE)
        return fail(err, "it is longer than the limit of %u MiB", FOREIGN_LINE_MAX_SIZE >> 20);
    /* On any line, since files may have been joined. */
    size_t mark = foreign_mark_size(line, size);
    return parse_line(parser, line + mark, line + size, err);
}

/* After the first bad line. */
static bool is_mostly_collapsed(struct parser *parser, struct input *input)
{
    struct error ignored;
    uint64_t more_bad = 0;
    for (size_t i = 0, size; i < LINES_TO_JUDGE_BY && (size = next_line(input)); i++)
        more_bad += !read_line(parser, input, size, &ignored);
    return parser->stacks > more_bad * GOOD_LINES_PER_BAD;
}

bool read_collapsed(struct input *input, struct profile *profile, bool *is_collapsed,
                    struct error *err)
{
    CLEANUP(parser_deinit) struct parser parser = {.profile = profile};
    strings_init(&parser.spellings);
    vec_push(&parser.frames, 0);

    uint64_t number = 1;
    for (size_t size; (size = next_line(input)); number++) {
        if (read_line(&parser, input, size, err))
            continue;
        *is_collapsed = is_mostly_collapsed(&parser, input);
        fail_within(err, "line %" PRIu64, number);
        return fail_advise(err, "Collapsed stacks are lines such as 'main;work 12'");
    }
    if (parser.rounded)
        profile_note(profile,
                     "collapsed stacks count whole samples, so %" PRIu64
                     " of the counts were rounded",
                     parser.rounded);
    weigh_samples(profile);
    return true;
}
