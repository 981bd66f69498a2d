#include "agent/labels.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

const char *series_label_value(const series_labels *labels, const char *name)
{
    vec_for_each (label, labels)
        if (text_equal(label->name, name))
            return label->value;
    return NULL;
}

/* Names that begin with two underscores are the stores' own. */
char *series_label_name(const char *name)
{
    char *valid =
        xasprintf("%s%.*s", isalpha((unsigned char)*name) ? "" : "label_", MAX_LABEL_BYTES, name);
    for (char *c = valid; *c; c++)
        if (!isascii(*c) || !isalnum((unsigned char)*c))
            *c = '_';
    return valid;
}

/* Pyroscope keeps the ids of spans and traces beside the samples, and makes no series of them. */
static bool is_unbounded(const struct label_choice *choice, const char *name)
{
    AUTO_FREE char *lower = xstrdup(name);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return text_is_among(lower, "query sql run run_id request_id job_id jid") ||
           (!choice->has_sample_labels && text_is_among(lower, "span_id trace_id"));
}

static void tell_absence(const struct label_choice *choice, const char *name, const char *why)
{
    uint64_t key = hash_bytes(0, name, strlen(name));
    if (!map_get_number(choice->told, key))
        message("the label %s stays in the folder, and its samples are pushed without it: %s", name,
                why);
    map_put_number(choice->told, key, 1);
}

static uint32_t with_label(struct profile *profile, uint32_t labels, const char *name,
                           const char *value)
{
    if (!value || !*value || profile_label_value(profile, labels, name))
        return labels;
    uint32_t text = profile_bytes(profile, value, strnlen(value, MAX_LABEL_BYTES));
    return profile_label(profile, labels, profile_string(profile, name), text);
}

/*
 * The other keys of the context have too many values for a store, which makes a series of each. A
 * program's own label of the same name goes first.
 */
static uint32_t work_labels(struct profile *profile, const struct context *context,
                            const series_labels *series)
{
    uint32_t labels = 0;
    for (enum work_key key = WORK_ENDPOINT; key <= WORK_JOB; key++) {
        const char *name = work_key_name(key);
        const char *own = profile_label_value(profile, context->labels, name);
        AUTO_FREE char *free_name =
            xasprintf("%s%s", series_label_value(series, name) ? "label_" : "", name);
        if (!series_label_value(series, free_name))
            labels = with_label(profile, labels, free_name,
                                own ?: profile_label_value(profile, context->work, name));
    }
    return labels;
}

uint32_t labels_for_store(const struct label_choice *choice, const struct context *context,
                          const series_labels *series)
{
    struct profile *profile = choice->profile;
    const size_t taken = choice->store_labels + series->count + 1; /* with `state` */
    uint32_t labels = work_labels(profile, context, series);
    for (uint32_t id = context->labels; id; id = profile->labels.items[id].previous) {
        struct label label = profile->labels.items[id];
        AUTO_FREE char *valid = series_label_name(profile_text(profile, label.key) ?: "");
        /* The pprof exporter would set these apart with a dot, which a store does not allow. */
        bool is_taken = series_label_value(series, valid) ||
                        text_is_among(valid, "pid tid process thread state container pod");
        AUTO_FREE char *name = xasprintf("%s%s", is_taken ? "label_" : "", valid);
        if (profile_label_value(profile, labels, name))
            continue;
        if (is_unbounded(choice, valid))
            tell_absence(choice, valid, "a store would make a series of each query or run");
        else if (series_label_value(series, name))
            tell_absence(choice, valid, "--push-label has taken its name");
        else if (taken + profile_label_count(profile, labels) >= MAX_SERIES_LABELS)
            tell_absence(choice, valid,
                         "a series may have 30 labels. Use --label or --push-label less often");
        else
            labels = with_label(profile, labels, name, profile_text(profile, label.value));
    }
    return labels;
}
