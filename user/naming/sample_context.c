#include "naming/sample_context.h"

#include "base/text.h"
#include "naming/work.h"

/* Queries that differ only in their literals would fill the map without end. */
#define MAX_KNOWN_TEXTS 8192

/* One sample, while it is being named. */
struct naming {
    struct context_namer *namer;
    struct profile *profile;
    const struct sample_record *record;
    struct fork_origin origin;
    uint32_t labels[MAX_LABELS]; /* strings, as are the next */
    uint32_t work[WORK_KEY_COUNT];
    uint32_t run;
    bool lacks_run;
    bool is_incomplete;
};

void context_namer_init(struct context_namer *namer, const struct rule_set *set,
                        struct ruby_stacks *stacks)
{
    *namer = (struct context_namer){.stacks = stacks,
                                    .labeller = {.profile = stacks->profile, .set = set}};
}

void context_namer_forget(struct context_namer *namer)
{
    labeller_forget(&namer->labeller);
    map_deinit(&namer->texts);
    memset(namer->keys, 0, sizeof(namer->keys));
}

void context_namer_deinit(struct context_namer *namer)
{
    context_namer_forget(namer);
    run_table_deinit(&namer->runs);
}

static uint32_t with_work(const struct naming *naming, uint32_t labels, enum work_key key,
                          uint32_t value)
{
    uint32_t *name = &naming->namer->keys[key];
    if (!*name)
        *name = profile_string(naming->profile, work_key_name(key));
    return profile_label(naming->profile, labels, *name, value);
}

static void take_label(struct naming *naming, const struct finding *finding)
{
    const struct context_value *value = finding->parts[0];
    size_t label = finding->meaning->label;
    if (!value || value->kind == VALUE_UNREADABLE)
        naming->is_incomplete = true;
    else if (value->kind != VALUE_UNSET)
        naming->labels[label] = labeller_intern(&naming->namer->labeller, label, value);
}

/* Ruby's own files, such as <internal:prelude>, are not loaded by anything. */
static void take_file(struct naming *naming)
{
    const struct segment *last = ruby_stacks_find(naming->namer->stacks, naming->record);
    const char *path = last ? profile_text(naming->profile, last->loading) : NULL;
    naming->work[WORK_REQUIRE] = path && *path != '<' ? last->loading : 0;
    naming->is_incomplete |= !path;
}

static enum work_outcome find_text(const struct naming *naming, const struct finding *finding,
                                   uint32_t *string)
{
    struct map *texts = &naming->namer->texts;
    uint64_t known = map_get_number(texts, finding->hash);
    if (!known) {
        AUTO_FREE char *text = NULL;
        known = (uint64_t)work_text(finding, &text) << 32;
        known |= profile_string(naming->profile, text);
        if (texts->count == MAX_KNOWN_TEXTS)
            map_deinit(texts);
        map_put_number(texts, finding->hash, known);
    }
    *string = (uint32_t)known;
    return known >> 32;
}

static uint32_t resolve(const struct naming *naming, const char *method, uint32_t path)
{
    struct profile *profile = naming->profile;
    const char *caller = profile_text(
        profile, ruby_stacks_file_of_caller(naming->namer->stacks, naming->record, method));
    AUTO_FREE char *resolved = caller ? work_resolve(caller, profile_text(profile, path)) : NULL;
    return profile_string(profile, resolved);
}

static void enter_run(struct naming *naming, const struct finding *finding, uint32_t value)
{
    struct profile *profile = naming->profile;
    naming->lacks_run |= !finding->run;
    if (naming->lacks_run)
        return;
    struct run run = {
        .identity = run_table_identify(&naming->namer->runs, naming->record, naming->origin,
                                       hash_mix(finding->run, finding->hash)),
        .parent = naming->run,
        .work = with_work(naming, profile->runs.items[naming->run].work,
                          finding->meaning->marker->key, value),
    };
    naming->run = profile_run(profile, &run);
}

/* Within a run, a marker with the same value is the same run, as seen by another layer. */
static void take_marker(struct naming *naming, const struct finding *finding)
{
    const struct framework_marker *marker = finding->meaning->marker;
    uint32_t value;
    if (find_text(naming, finding, &value) == WORK_NOT_MARKED)
        return;
    if (value && work_is_relative(marker))
        value = resolve(naming, marker->method, value);
    naming->is_incomplete |= !value;
    naming->lacks_run |= !value && work_key_has_runs(marker->key);
    if (value && value != naming->work[marker->key] && work_key_has_runs(marker->key))
        enter_run(naming, finding, value);
    naming->work[marker->key] = value;
}

/*
 * A frame that could not be read may have been a marker. One that only has no name was compared
 * with the markers when it was sampled.
 */
static bool has_whole_stack(const struct naming *naming)
{
    const struct segment *last = ruby_stacks_find(naming->namer->stacks, naming->record);
    return last && !(last->reasons & ~REASON_BIT(REASON_METHOD_GONE));
}

struct sample_context context_namer_name(struct context_namer *namer,
                                         const struct sample_record *record, const void *values,
                                         struct fork_origin origin)
{
    if (!record->thread)
        return (struct sample_context){0};
    struct naming naming = {namer, namer->stacks->profile, .record = record, .origin = origin};
    struct findings findings = {namer->labeller.set, values,
                                .end = (const uint8_t *)values + record->values_size};
    for (struct finding finding; findings_next(&findings, &finding);) {
        if (finding.meaning->purpose == RULE_LABEL)
            take_label(&naming, &finding);
        else if (finding.meaning->purpose == RULE_FILE)
            take_file(&naming);
        else if (finding.meaning->purpose == RULE_FRAMEWORK)
            take_marker(&naming, &finding);
    }
    if (namer->runs.recent.count && !naming.lacks_run && !findings.may_lack_marker &&
        has_whole_stack(&naming))
        run_table_end_others(&namer->runs, record);

    struct sample_context context = {
        .labels = labeller_set(&namer->labeller, naming.labels),
        .run = naming.lacks_run ? 0 : naming.run,
        .is_incomplete = naming.is_incomplete || findings.may_lack_marker,
    };
    for (enum work_key key = 0; key < WORK_KEY_COUNT; key++)
        if (naming.work[key])
            context.work = with_work(&naming, context.work, key, naming.work[key]);
    return context;
}
