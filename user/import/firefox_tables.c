#include "import/firefox_tables.h"

#include <math.h>

#include "base/clock.h"
#include "import/foreign.h"
#include "profile/limits.h"

/* The tables of one thread, or those that are shared. */
struct tables {
    struct document *document;
    const json_t *strings;
    const json_t *sources;
    const json_t *functions;
    const json_t *frames;
    const json_t *categories;
};

/* NULL where the file has null, or no such column. */
static const json_t *cell(const json_t *table, const char *column, size_t row)
{
    const json_t *value = json_array_get(json_object_get(table, column), row);
    return json_is_null(value) ? NULL : value;
}

static const char *text_in(const struct tables *tables, const json_t *table, const char *column,
                           size_t row)
{
    const json_t *index = cell(table, column, row);
    return index ? document_text(tables->document,
                                 document_item(tables->document, tables->strings, index, column))
                 : NULL;
}

static struct firefox_frame read_frame(const struct tables *tables, size_t row)
{
    struct document *document = tables->document;
    size_t function = document_count(document, cell(tables->frames, "func", row), "func");
    const json_t *source = cell(tables->functions, "source", function);
    const json_t *category = cell(tables->frames, "category", row);
    if (!cell(tables->functions, "name", function))
        document_fail(document, "funcTable");
    return (struct firefox_frame){
        .name = text_in(tables, tables->functions, "name", function) ?: "",
        .file = source ? text_in(tables, tables->sources, "filename",
                                 document_count(document, source, "source"))
                       : text_in(tables, tables->functions, "fileName", function),
        .category =
            category
                ? member_text(json_array_get(tables->categories, document_number(category)), "name")
                : NULL,
        .frame = {.line = document_line(cell(tables->frames, "line", row)),
                  .first_line = document_line(cell(tables->functions, "lineNumber", function)),
                  .kind = json_is_true(cell(tables->functions, "isJS", function)) ? FRAME_RUBY
                                                                                  : FRAME_NATIVE}};
}

/* Gives each frame's id, or 0 for one that is only a state; and its state. */
static void read_frames(const struct firefox_threads *threads, id_list *ids, id_list *states)
{
    struct document *document = threads->document;
    const json_t *shared = json_object_get(document->root, "shared");
    struct tables tables = {
        .document = document,
        .strings = json_object_get(threads->owner, "stringArray")
                       ?: document_array(document, shared, "stringArray"),
        .sources = json_object_get(shared, "sources"),
        .functions = document_object(document, threads->owner, "funcTable"),
        .frames = document_object(document, threads->owner, "frameTable"),
        .categories = json_object_get(json_object_get(document->root, "meta"), "categories")};
    size_t count = json_array_size(document_array(document, tables.frames, "func"));
    for (size_t row = 0; row < count && document_is_sound(document); row++) {
        struct firefox_frame frame = read_frame(&tables, row);
        if (threads->dialect)
            threads->dialect(document->profile, &frame);
        vec_push(ids, frame.is_only_state
                          ? 0
                          : foreign_frame(document->profile, frame.name, frame.file, frame.frame));
        vec_push(states, frame.state);
    }
}

/* A stack's prefix comes before it, so none can lead back to itself. */
static void read_stacks(struct firefox_threads *threads)
{
    struct document *document = threads->document;
    CLEANUP(id_list_deinit) id_list frames = {0};
    CLEANUP(id_list_deinit) id_list states = {0};
    read_frames(threads, &frames, &states);
    const json_t *table = document_object(document, threads->owner, "stackTable");
    const json_t *leaves = document_array(document, table, "frame");
    const json_t *prefixes = document_array(document, table, "prefix");
    threads->stacks.count = threads->states.count = 0;
    for (size_t row = 0; row < json_array_size(leaves) && document_is_sound(document); row++) {
        const json_t *prefix = json_array_get(prefixes, row), *leaf = json_array_get(leaves, row);
        bool is_root = json_is_null(prefix);
        uint32_t stack = is_root ? 0 : document_id(document, &threads->stacks, prefix, "prefix");
        uint32_t state = is_root ? 0 : document_id(document, &threads->states, prefix, "prefix");
        uint32_t frame = document_id(document, &frames, leaf, "frame");
        vec_push(&threads->stacks,
                 frame ? stacks_push(&document->profile->stacks, stack, frame) : stack);
        vec_push(&threads->states, document_id(document, &states, leaf, "frame") ?: state);
    }
}

bool firefox_next_thread(struct firefox_threads *threads)
{
    struct document *document = threads->document;
    const json_t *thread = threads->thread =
        json_array_get(document_array(document, document->root, "threads"), threads->next++);
    if (!thread || !document_is_sound(document))
        return false;
    const json_t *shared = json_object_get(document->root, "shared");
    const json_t *owner = json_object_get(shared, "stackTable") ? shared : thread;
    if (owner != threads->owner) {
        threads->owner = owner;
        read_stacks(threads);
    }
    uint64_t tid = document_number(json_object_get(thread, "tid"));
    threads->context =
        (struct context){.thread = threads->next,
                         .process = document_process(
                             document, document_number(json_object_get(thread, "pid")),
                             document_text(document, json_object_get(thread, "processName"))),
                         .tid = tid <= UINT32_MAX ? (uint32_t)tid : 0,
                         .thread_name = document_scalar(document, json_object_get(thread, "name"))};
    return document_is_sound(document);
}

void firefox_threads_deinit(struct firefox_threads *threads)
{
    vec_deinit(&threads->stacks);
    vec_deinit(&threads->states);
}

bool firefox_next_row(struct firefox_threads *threads, struct firefox_rows *rows,
                      struct sample *sample)
{
    struct document *document = threads->document;
    size_t row = rows->next++;
    if (row >= json_array_size(document_array(document, rows->table, "stack")))
        return false;
    const json_t *stack = cell(rows->table, "stack", row);
    const json_t *delta = cell(rows->table, "timeDeltas", row);
    const json_t *time = delta ?: cell(rows->table, "time", row);
    rows->time_ms = json_number_value(time) + (delta ? rows->time_ms : 0);
    rows->weight = cell(rows->table, "weight", row);
    double start_ns = fmax(0, (rows->time_ms - threads->origin_ms) * NS_PER_MS);
    if (!json_is_number(time) || !(start_ns < (double)PROFILE_MAX_AMOUNT))
        return document_fail(document, "time");
    *sample = (struct sample){
        .start_ns = (uint64_t)llround(start_ns),
        .context = profile_context(document->profile, &threads->context),
        .stack = stack ? document_id(document, &threads->stacks, stack, "stack") : 0,
        .state = stack ? document_id(document, &threads->states, stack, "stack") : STATE_RUNNING};
    return document_is_sound(document);
}

double firefox_first_time_ms(const json_t *root)
{
    double first = INFINITY;
    size_t index, row;
    const json_t *thread, *time;
    json_array_foreach (json_object_get(root, "threads"), index, thread) {
        const json_t *times = json_object_get(json_object_get(thread, "samples"), "time");
        json_array_foreach (times, row, time)
            first = fmin(first, json_number_value(time));
    }
    return isfinite(first) ? first : 0;
}

uint64_t firefox_start_unix_ns(const json_t *root)
{
    /* A double of milliseconds is good to the microsecond. */
    double us =
        json_number_value(json_object_get(json_object_get(root, "meta"), "startTime")) * 1000;
    return us > 0 && us * NS_PER_US < (double)PROFILE_MAX_AMOUNT ? (uint64_t)llround(us) * NS_PER_US
                                                                 : 0;
}
