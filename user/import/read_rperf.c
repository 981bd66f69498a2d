/*
 * rperf's JSON. Each of `aggregated_samples` is a stack of paths and names from the leaf on, its
 * nanoseconds, its thread's number and an index into `label_sets`, where its state is too.
 */
#include "base/clock.h"
#include "base/text.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"
#include "import/states.h"

static uint32_t read_stack(struct document *document, const json_t *frames)
{
    struct profile *profile = document->profile;
    uint32_t stack = 0;
    if (!json_is_array(frames))
        return document_fail(document, "aggregated_samples");
    for (size_t depth = json_array_size(frames); depth--;) {
        const json_t *pair = json_array_get(frames, depth);
        if (!json_is_string(json_array_get(pair, 1)))
            return document_fail(document, "aggregated_samples");
        const char *file = document_text(document, json_array_get(pair, 0));
        const char *name = document_text(document, json_array_get(pair, 1));
        stack = stacks_push(&profile->stacks, stack,
                            foreign_frame(profile, name ?: "", file, (struct frame){0}));
    }
    return stack;
}

struct label_set {
    struct context context;
    enum thread_state state;
};

/* A file of several processes has the pid of each child as a label. */
static struct label_set read_label_set(struct document *document, json_t *labels)
{
    struct profile *profile = document->profile;
    const json_t *pid = json_object_get(labels, "%pid") ?: json_object_get(document->root, "pid");
    struct label_set set = {.context.process =
                                document_process(document, document_number(pid), NULL)};
    const char *key;
    json_t *value;
    json_object_foreach (labels, key, value) {
        uint32_t text = document_scalar(document, value);
        if (text && strcmp(key, "%pid") != 0 &&
            !state_of_label(key, json_string_value(value), &set.state))
            set.context.labels =
                profile_label(profile, set.context.labels, profile_string(profile, key), text);
    }
    return set;
}

static void read_samples(struct document *document)
{
    struct profile *profile = document->profile;
    const json_t *samples = document_array(document, document->root, "aggregated_samples");
    const json_t *all_labels = json_object_get(document->root, "label_sets");
    VEC(struct label_set) sets = {0};
    for (size_t i = 0; i == 0 || i < json_array_size(all_labels); i++)
        vec_push(&sets, read_label_set(document, json_array_get(all_labels, i)));
    for (size_t i = 0; i < json_array_size(samples) && document_is_sound(document); i++) {
        const json_t *fields = json_array_get(samples, i);
        uint64_t index = document_number(json_array_get(fields, 3));
        struct label_set set =
            sets.items[index < sets.count ? index : document_fail(document, "label_sets")];
        set.context.thread = document_number(json_array_get(fields, 2));
        struct sample sample = {
            .weight = document_scaled(document, json_array_get(fields, 1), 1, "aggregated_samples"),
            .state = set.state,
            .context = profile_context(profile, &set.context),
            .stack = read_stack(document, json_array_get(fields, 0))};
        sample.count = periods_in(sample.weight, profile->rate ? NS_PER_S / profile->rate : 0);
        foreign_sample(profile, sample);
    }
    vec_deinit(&sets);
}

bool is_rperf(const json_t *root)
{
    return json_object_get(root, "aggregated_samples") || json_object_get(root, "rperf_version");
}

void read_rperf(struct document *document)
{
    struct profile *profile = document->profile;
    const json_t *root = document->root;
    const char *host = member_text(json_object_get(root, "meta"), "hostname");
    if (host)
        profile_set_fact(profile, "host", host);
    profile->mode = text_equal(member_text(root, "mode"), "wall") ? MODE_WALL : MODE_CPU;
    profile->rate = (uint32_t)document_number(json_object_get(root, "frequency"));
    profile->start_unix_ns = document_number(json_object_get(root, "start_time_ns"));
    profile->duration_ns = document_number(json_object_get(root, "duration_ns"));
    read_samples(document);
    profile_mark_untimed(profile);
    foreign_name_main_threads(profile);
    states_tell_waits_apart(profile, "rperf");
}
