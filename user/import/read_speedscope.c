/*
 * speedscope's format: shared frames, and a profile for each thread. A sampled one has stacks and
 * their weights, but no times. An evented one says when each frame was opened and closed.
 */
#include <math.h>

#include "base/text.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

struct importer {
    struct document *document;
    struct profile *profile;
    bool is_rbspy;
    bool is_own;
    id_list frames; /* 0 for one that is only a state */
    id_list states; /* by the file's frame too */
    bool has_times; /* some profile is in a unit of time */
    bool has_counts;
    bool is_timed; /* every profile is of events in time */
    bool has_rounded;

    /* Of the profile in hand. */
    struct sample blank;
    uint64_t scale;
    bool is_count;
};

static void importer_deinit(struct importer *importer)
{
    vec_deinit(&importer->frames);
    vec_deinit(&importer->states);
}

/* The line is where the function begins, but rbspy gives the one being executed. */
static void read_frame(struct importer *importer, const json_t *fields)
{
    struct document *document = importer->document;
    const char *name = document_text(document, json_object_get(fields, "name")) ?: "";
    const char *file = document_text(document, json_object_get(fields, "file"));
    int32_t line = document_line(json_object_get(fields, "line"));
    struct frame frame =
        importer->is_rbspy ? (struct frame){.line = line} : (struct frame){.first_line = line};
    /* rbpf gives a C method no file, and a native function its library. */
    if (importer->is_own && !file && name[0] != '[') {
        frame.kind = strpbrk(name, "#.") ? FRAME_CFUNC : FRAME_RUBY;
    } else if (importer->is_own && file && !line && !strpbrk(name, "# ") && name[0] != '<' &&
               !text_ends_with(file, ".rb")) {
        frame = (struct frame){.kind = FRAME_NATIVE,
                               .library = profile_string(importer->profile, file)};
        file = NULL;
    }
    enum thread_state state = STATE_RUNNING;
    bool is_state = importer->is_own && state_of_marker(name, &state);
    vec_push(&importer->frames, is_state ? 0 : foreign_frame(importer->profile, name, file, frame));
    vec_push(&importer->states, state);
}

static void push_frame(struct importer *importer, struct sample *sample, const json_t *index)
{
    uint32_t frame = document_id(importer->document, &importer->frames, index, "frame");
    if (frame)
        sample->stack = stacks_push(&importer->profile->stacks, sample->stack, frame);
    else
        sample->state = document_id(importer->document, &importer->states, index, "frame");
}

static void add_sample(struct importer *importer, struct sample sample)
{
    if (importer->is_count && sample.weight >= FOREIGN_COUNT_LIMIT)
        document_fail(importer->document, "weights");
    sample.count = importer->is_count ? sample.weight : 1;
    /* rbspy gives its first sample no weight. */
    if (!sample.weight && (!importer->is_rbspy || importer->is_count))
        return;
    if (sample.metric == METRIC_TIME || !(importer->has_times || importer->has_counts))
        foreign_sample(importer->profile, sample);
    else
        profile_add_sample(importer->profile, &sample);
}

static void read_sampled(struct importer *importer, const json_t *thread)
{
    struct document *document = importer->document;
    const json_t *stacks = document_array(document, thread, "samples");
    const json_t *weights = document_array(document, thread, "weights");
    if (!document->failed && json_array_size(stacks) != json_array_size(weights)) {
        fail(document->err, "a profile has %zu samples, but %zu weights%s", json_array_size(stacks),
             json_array_size(weights),
             importer->is_rbspy ? ", as rbspy writes for several processes. Give its raw file"
                                : "");
        document->failed = true;
    }
    importer->is_timed = false;
    for (size_t i = 0; i < json_array_size(stacks) && document_is_sound(document); i++) {
        const json_t *stack = json_array_get(stacks, i), *weight = json_array_get(weights, i);
        struct sample sample = importer->blank;
        sample.weight = document_scaled(document, weight, importer->scale, "weights");
        importer->has_rounded |=
            importer->is_count && json_number_value(weight) != (double)sample.weight;
        if (!json_is_array(stack))
            document_fail(document, "samples");
        for (size_t depth = 0; depth < json_array_size(stack); depth++)
            push_frame(importer, &sample, json_array_get(stack, depth));
        add_sample(importer, sample);
    }
}

struct open_frame {
    uint64_t index;
    struct sample within;
};

static void read_evented(struct importer *importer, const json_t *thread)
{
    struct document *document = importer->document;
    const json_t *events = document_array(document, thread, "events");
    double origin = fmin(0, json_number_value(json_object_get(thread, "startValue")));
    VEC(struct open_frame) open = {0};
    uint64_t last = 0;
    for (size_t i = 0; i < json_array_size(events) && document_is_sound(document); i++) {
        const json_t *event = json_array_get(events, i), *at = json_object_get(event, "at");
        const json_t *frame = json_object_get(event, "frame");
        json_auto_t *moved = origin < 0 && at ? json_real(json_number_value(at) - origin) : NULL;
        uint64_t now = document_scaled(document, moved ?: at, importer->scale, "at");
        struct open_frame top = open.count ? open.items[open.count - 1]
                                           : (struct open_frame){.within = importer->blank};
        if (now < last)
            document_fail(document, "at");
        top.within.start_ns = last;
        top.within.weight = now - last;
        if (open.count)
            add_sample(importer, top.within);
        last = now;

        uint64_t index = document_count(document, frame, "frame");
        if (text_equal(member_text(event, "type"), "O")) {
            push_frame(importer, &top.within, frame);
            vec_push(&open, (struct open_frame){index, top.within});
        } else if (text_equal(member_text(event, "type"), "C") && open.count &&
                   top.index == index) {
            open.count--;
        } else {
            document_fail(document, "events");
        }
    }
    /* speedscope itself refuses a frame that is never closed. */
    if (open.count)
        document_fail(document, "events");
    vec_deinit(&open);
}

/* rbpf names a profile "THREAD (PID TITLE)", and rbspy "rbspy profile - pid PID". */
static struct context context_of(struct importer *importer, const json_t *thread, size_t index)
{
    struct document *document = importer->document;
    const char *name = document_text(document, json_object_get(thread, "name")) ?: "";
    const char *pid = importer->is_rbspy ? strstr(name, " - pid ") : NULL;
    if (importer->is_rbspy)
        return (struct context){
            .process = document_process(
                document, pid ? strtoull(pid + strlen(" - pid "), NULL, 10) : 0, NULL)};
    struct context context = {.thread = index + 1};
    const char *end = importer->is_own && text_ends_with(name, ")") ? strstr(name, " (") : NULL;
    if (end) {
        char *rest;
        uint64_t number = strtoull(end + strlen(" ("), &rest, 10);
        AUTO_FREE char *title =
            number && *rest == ' ' ? xstrndup(rest + 1, strlen(rest + 1) - 1) : NULL;
        context.process = document_process(document, number, title);
    }
    size_t length = end ? (size_t)(end - name) : strlen(name);
    context.thread_name = length ? profile_bytes(importer->profile, name, length) : 0;
    return context;
}

static void read_thread(struct importer *importer, const json_t *thread, size_t index)
{
    struct profile *profile = importer->profile;
    const char *unit = member_text(thread, "unit"), *type = member_text(thread, "type");
    struct context context = context_of(importer, thread, index);
    importer->blank = (struct sample){.context = profile_context(profile, &context)};
    importer->scale = foreign_unit_ns(unit) ?: 1;
    importer->is_count = text_equal(unit, "none");
    importer->is_timed &= foreign_unit_ns(unit) > 0;
    if (text_equal(unit, "bytes"))
        importer->blank.metric =
            foreign_metric(profile, &(struct metric){METRIC_NAME_SIZE, UNIT_BYTES, false});
    else if (importer->is_count && importer->has_times)
        importer->blank.metric =
            foreign_metric(profile, &(struct metric){"count", UNIT_ITEMS, false});
    else if (!importer->is_count && !foreign_unit_ns(unit))
        document_fail(importer->document, "unit");
    if (importer->blank.metric && (importer->has_times || importer->has_counts))
        profile_note(profile, "Some of the file's profiles are in another unit: see --metric %s",
                     profile->metrics.items[importer->blank.metric].name);

    if (text_equal(type, "sampled"))
        read_sampled(importer, thread);
    else if (text_equal(type, "evented"))
        read_evented(importer, thread);
    else
        document_fail(importer->document, "type");
}

static void finish(const struct importer *importer)
{
    struct profile *profile = importer->profile;
    if (importer->has_rounded)
        profile_note(profile, "Some of the file's counts were rounded to whole numbers");
    if (importer->has_counts && !importer->has_times)
        periods_weigh_nominally(profile);
    else if (importer->has_times && !importer->is_rbspy)
        periods_count(profile);
    if (importer->is_timed)
        periods_begin_at_first(profile);
    else
        foreign_forget_times(profile);
    if (importer->is_rbspy)
        states_find_waits(profile, "rbspy");
}

bool is_speedscope(const json_t *root)
{
    return json_object_get(root, "profiles") && json_object_get(root, "shared");
}

void read_speedscope(struct document *document)
{
    const json_t *root = document->root, *item;
    const json_t *frames = document_array(document, json_object_get(root, "shared"), "frames");
    const json_t *threads = document_array(document, root, "profiles");
    const char *exporter = member_text(root, "exporter") ?: "";
    CLEANUP(importer_deinit)
    struct importer importer = {document, document->profile,
                                .is_rbspy = text_starts_with(exporter, "rbspy@"),
                                .is_own = text_starts_with(exporter, "rbpf@"), .is_timed = true};
    size_t index;
    json_array_foreach (frames, index, item)
        read_frame(&importer, item);
    json_array_foreach (threads, index, item) {
        importer.has_times |= foreign_unit_ns(member_text(item, "unit")) > 0;
        importer.has_counts |= text_equal(member_text(item, "unit"), "none");
    }
    json_array_foreach (threads, index, item)
        if (document_is_sound(document))
            read_thread(&importer, item, index);
    finish(&importer);
}
