#include "profile/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "hash.h"

#define MALLOC_OVERHEAD 16

/* All the reasons of a file must fit in one chunk. */
#define REASON_MAX_SIZE 1024

_Static_assert(sizeof(struct frame) == 40, "interned by its bytes, so it may have no padding");
_Static_assert(sizeof(struct context) == 32, "interned by its bytes, so it may have no padding");
_Static_assert(sizeof(struct run) == 16, "interned by its bytes, so it may have no padding");
_Static_assert(STATE_COUNT <= 16, "a sample has four bits for its state");

static char *copy_or_null(const char *text)
{
    return text ? string_within(text, STRING_MAX_SIZE) : NULL;
}

static void count_if_cut(struct profile *profile, const char *text)
{
    if (text && strlen(text) > STRING_MAX_SIZE)
        ++*profile_reason(profile, "text_limit");
}

struct process process_copy(const struct process *process)
{
    struct process copy = *process;
#define X(text) copy.text = copy_or_null(process->text);
    PROCESS_TEXTS(X)
#undef X
    return copy;
}

void process_deinit(struct process *process)
{
#define X(text) free((char *)process->text);
    PROCESS_TEXTS(X)
#undef X
    *process = (struct process){0};
}

static size_t process_text_bytes(const struct process *process)
{
#define X(text) process->text,
    const char *texts[] = {PROCESS_TEXTS(X)};
#undef X
    size_t bytes = 0;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        bytes += texts[i] ? strlen(texts[i]) + 1 + MALLOC_OVERHEAD : 0;
    return bytes;
}

static struct process take_process(struct profile *profile, const struct process *process)
{
#define X(text) count_if_cut(profile, process->text);
    PROCESS_TEXTS(X)
#undef X
    struct process copy = process_copy(process);
    profile->process_text_bytes += process_text_bytes(&copy);
    return copy;
}

static void init_tables(struct profile *profile)
{
    vec_push(&profile->processes, (struct process){0});
    strings_init(&profile->strings);
    stacks_init(&profile->stacks);
    vec_push(&profile->frames, (struct frame){.kind = FRAME_MARKER});
    vec_push(&profile->labels, (struct label){0});
    vec_push(&profile->contexts, (struct context){0});
    vec_push(&profile->runs, (struct run){0});
}

static void deinit_tables(struct profile *profile)
{
    vec_for_each (process, &profile->processes)
        process_deinit(process);
    vec_deinit(&profile->processes);
    vec_deinit(&profile->changed_processes);
    profile->process_text_bytes = 0;
    strings_deinit(&profile->strings);
    stacks_deinit(&profile->stacks);
    vec_deinit(&profile->frames);
    vec_deinit(&profile->labels);
    vec_deinit(&profile->contexts);
    vec_deinit(&profile->runs);
    vec_deinit(&profile->samples);
    vec_deinit(&profile->readings);
    vec_deinit(&profile->gc_batches);
    map_deinit(&profile->frame_index);
    map_deinit(&profile->label_index);
    map_deinit(&profile->context_index);
    map_deinit(&profile->run_index);
    map_deinit(&profile->process_index);
}

void profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
    vec_push(&profile->metrics, (struct metric){.name = xstrdup("time"), .unit = UNIT_NANOSECONDS});
    init_tables(profile);
}

void profile_deinit(struct profile *profile)
{
    deinit_tables(profile);
    vec_for_each (metric, &profile->metrics)
        free((char *)metric->name);
    vec_deinit(&profile->metrics);
    vec_deinit(&profile->parts);
    vec_for_each (reason, &profile->counters.reasons)
        free(reason->name);
    vec_deinit(&profile->counters.reasons);
    vec_for_each (fact, &profile->facts) {
        free(fact->name);
        free(fact->value);
    }
    vec_deinit(&profile->facts);
    vec_for_each (note, &profile->notes)
        free(*note);
    vec_deinit(&profile->notes);
}

void profile_restart_tables(struct profile *profile)
{
    deinit_tables(profile);
    init_tables(profile);
    profile->generation++;
}

size_t profile_table_bytes(const struct profile *profile)
{
    const size_t string_overhead = sizeof(char *) + MALLOC_OVERHEAD;
    size_t slots = profile->strings.index.capacity + profile->stacks.branches.capacity +
                   profile->frame_index.capacity + profile->label_index.capacity +
                   profile->context_index.capacity + profile->run_index.capacity;
    return slots * sizeof(struct map_slot) + profile->strings.bytes +
           profile->strings.texts.count * string_overhead +
           profile->frames.count * sizeof(struct frame) +
           profile->stacks.nodes.count * sizeof(struct stack_node) +
           profile->labels.count * sizeof(struct label) +
           profile->contexts.count * sizeof(struct context) +
           profile->runs.count * sizeof(struct run) +
           profile->processes.count * sizeof(struct process) + profile->process_text_bytes +
           profile->changed_processes.count * sizeof(uint32_t);
}

uint32_t profile_string(struct profile *profile, const char *text)
{
    return text ? profile_bytes(profile, text, strlen(text)) : 0;
}

uint32_t profile_bytes(struct profile *profile, const void *bytes, size_t size)
{
    if (string_is_too_long(bytes, size))
        ++*profile_reason(profile, "text_limit");
    return strings_intern(&profile->strings, bytes, size);
}

uint32_t profile_frame(struct profile *profile, const struct frame *frame)
{
    struct frame named = *frame;
    if (!named.name)
        named.name = profile_string(profile, MARKER_UNKNOWN);
    return vec_intern(&profile->frames, &profile->frame_index, &named);
}

uint32_t profile_marker(struct profile *profile, const char *name, uint32_t flags)
{
    struct frame marker = {
        .name = profile_string(profile, name), .kind = FRAME_MARKER, .flags = flags};
    return profile_frame(profile, &marker);
}

uint32_t profile_context(struct profile *profile, const struct context *context)
{
    return vec_intern(&profile->contexts, &profile->context_index, context);
}

uint32_t profile_run(struct profile *profile, const struct run *run)
{
    return vec_intern(&profile->runs, &profile->run_index, run);
}

uint32_t profile_label(struct profile *profile, uint32_t labels, uint32_t key, uint32_t value)
{
    if (!key || !value)
        return labels;
    struct label label = {.previous = labels, .key = key, .value = value};
    if (profile_label_count(profile, labels) == PROFILE_MAX_LABELS) {
        /* The marker takes the place of the last label, which is lost too. */
        const struct label last = profile->labels.items[labels];
        uint32_t marker = profile_string(profile, MARKER_TRUNCATED);
        *profile_reason(profile, "label_limit") += last.key == marker ? 1 : 2;
        label = (struct label){last.previous, marker, profile_string(profile, "more labels")};
    }
    return vec_intern(&profile->labels, &profile->label_index, &label);
}

size_t profile_label_count(const struct profile *profile, uint32_t labels)
{
    size_t count = 0;
    for (; labels; labels = profile->labels.items[labels].previous)
        count++;
    return count;
}

const char *profile_label_value(const struct profile *profile, uint32_t labels, const char *key)
{
    while (labels) {
        const struct label *label = &profile->labels.items[labels];
        if (strcmp(profile_text(profile, label->key), key) == 0)
            return profile_text(profile, label->value);
        labels = label->previous;
    }
    return NULL;
}

uint32_t profile_add_process(struct profile *profile, const struct process *process)
{
    vec_push(&profile->processes, take_process(profile, process));
    return (uint32_t)profile->processes.count - 1;
}

void profile_update_process(struct profile *profile, uint32_t id, const struct process *process)
{
    struct process copy = take_process(profile, process);
    profile->process_text_bytes -= process_text_bytes(&profile->processes.items[id]);
    process_deinit(&profile->processes.items[id]);
    profile->processes.items[id] = copy;
    vec_push(&profile->changed_processes, id);
}

uint32_t profile_join_process(struct profile *profile, const struct process *process)
{
    if (!process->identity)
        return profile_add_process(profile, process);
    uint64_t key = hash_pair(process->pid, process->identity);
    uint32_t id = (uint32_t)map_get_number(&profile->process_index, key);
    if (id) {
        profile_update_process(profile, id, process);
        return id;
    }
    id = profile_add_process(profile, process);
    map_put_number(&profile->process_index, key, id);
    return id;
}

bool profile_metric(struct profile *profile, const struct metric *metric, uint32_t *id,
                    struct error *err)
{
    for (*id = 0; *id < profile->metrics.count; (*id)++) {
        const struct metric *known = &profile->metrics.items[*id];
        if (strcmp(known->name, metric->name) == 0)
            return (known->unit == metric->unit && known->is_level == metric->is_level) ||
                   fail(err, "two metrics are named '%.100s', but measure different things",
                        metric->name);
    }
    if (*id == PROFILE_MAX_METRICS)
        return fail(err, "there are more metrics than the limit of %d", PROFILE_MAX_METRICS);
    struct metric copy = *metric;
    copy.name = copy_or_null(metric->name);
    vec_push(&profile->metrics, copy);
    return true;
}

uint32_t profile_add_waits_metric(struct profile *profile)
{
    static const struct metric waits = {METRIC_NAME_WAITS, UNIT_NANOSECONDS, false};
    struct error err;
    uint32_t id;
    return profile_metric(profile, &waits, &id, &err) ? id : METRIC_TIME;
}

uint32_t profile_find_metric(const struct profile *profile, const char *name)
{
    for (uint32_t id = METRIC_TIME + 1; id < profile->metrics.count; id++)
        if (strcmp(profile->metrics.items[id].name, name) == 0)
            return id;
    return METRIC_TIME;
}

const struct metric *memory_metric(enum memory_metric metric)
{
    static const struct metric metrics[MEMORY_METRIC_COUNT] = {
        [MEMORY_OBJECTS] = {"objects", UNIT_ITEMS, false},
        [MEMORY_BYTES] = {"bytes", UNIT_BYTES, false},
        [MEMORY_RETAINED_OBJECTS] = {"retained-objects", UNIT_ITEMS, true},
        [MEMORY_RETAINED_BYTES] = {"retained-bytes", UNIT_BYTES, true},
    };
    return &metrics[metric];
}

uint32_t profile_own_metric(const struct profile *profile)
{
    if (!mode_is_of_memory(profile->mode))
        return METRIC_TIME;
    return profile_find_memory_metric(profile,
                                      profile->mode == MODE_ALLOC ? MEMORY_OBJECTS : MEMORY_BYTES);
}

void profile_mark_untimed(struct profile *profile)
{
    profile->untimed = true;
    vec_for_each (sample, &profile->samples)
        sample->timing = profile->start_unix_ns ? TIMING_OF_FILE : TIMING_UNKNOWN;
}

uint64_t *profile_reason(struct profile *profile, const char *name)
{
    AUTO_FREE char *shorter =
        strlen(name) > REASON_MAX_SIZE ? string_within(name, REASON_MAX_SIZE) : NULL;
    name = shorter ?: name;
    vec_for_each (reason, &profile->counters.reasons)
        if (strcmp(reason->name, name) == 0)
            return &reason->count;
    vec_push(&profile->counters.reasons, (struct reason){.name = xstrdup(name)});
    return &profile->counters.reasons.items[profile->counters.reasons.count - 1].count;
}

static struct fact *find_fact(const struct profile *profile, const char *name)
{
    vec_for_each (fact, &profile->facts)
        if (strcmp(fact->name, name) == 0)
            return fact;
    return NULL;
}

void profile_set_fact(struct profile *profile, const char *name, const char *value)
{
    count_if_cut(profile, name);
    count_if_cut(profile, value);
    AUTO_FREE char *kept_name = string_within(name, STRING_MAX_SIZE);
    AUTO_FREE char *kept_value = string_within(value, STRING_MAX_SIZE);
    struct fact *fact = find_fact(profile, kept_name);
    if (fact) {
        free(fact->value);
        fact->value = STEAL(kept_value);
    } else if (profile->facts.count < PROFILE_MAX_FACTS) {
        vec_push(&profile->facts, (struct fact){STEAL(kept_name), STEAL(kept_value)});
    } else {
        ++*profile_reason(profile, "fact_limit");
    }
}

const char *profile_fact(const struct profile *profile, const char *name)
{
    const struct fact *fact = find_fact(profile, name);
    return fact ? fact->value : NULL;
}

/* Each recording names its kernel, and the oldest do not name their sampler. */
const char *profile_sampler(const struct profile *profile)
{
    return profile_fact(profile, FACT_SAMPLER) ?: profile_fact(profile, "kernel") ? "bpf" : NULL;
}

void profile_note(struct profile *profile, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *kept = string_within(text, STRING_MAX_SIZE);
    vec_for_each (note, &profile->notes)
        if (strcmp(*note, kept) == 0)
            return;
    count_if_cut(profile, text);
    if (profile->notes.count < PROFILE_MAX_NOTES)
        vec_push(&profile->notes, STEAL(kept));
    else
        ++*profile_reason(profile, "note_limit");
}

const char *mode_name(enum profile_mode mode)
{
    static const char *const names[MODE_COUNT] = {
        [MODE_CPU] = "cpu", [MODE_WALL] = "wall", [MODE_ALLOC] = "alloc", [MODE_FAULTS] = "faults"};
    return names[mode];
}

const char *mode_subject(enum profile_mode mode)
{
    static const char *const subjects[MODE_COUNT] = {[MODE_UNKNOWN] = "time",
                                                     [MODE_CPU] = "cpu time",
                                                     [MODE_WALL] = "wall time",
                                                     [MODE_ALLOC] = "allocations",
                                                     [MODE_FAULTS] = "page faults"};
    return subjects[mode];
}

bool mode_by_name(const char *name, enum profile_mode *mode)
{
    for (*mode = MODE_CPU; *mode < MODE_COUNT; (*mode)++)
        if (strcmp(name, mode_name(*mode)) == 0)
            return true;
    return false;
}

const char *state_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_RUNNING] = "running",
        [STATE_NOGVL] = "nogvl",
        [STATE_GC_MARK] = "gc_mark",
        [STATE_GC_SWEEP] = "gc_sweep",
        [STATE_GC_COMPACT] = "gc_compact",
        [STATE_GVL_WAIT] = "gvl_wait",
        [STATE_IO] = "io",
        [STATE_SLEEP] = "sleep",
        [STATE_LOCK] = "lock",
        [STATE_CPU_WAIT] = "cpu_wait",
        [STATE_STOPPED] = "stopped",
    };
    return names[state];
}

bool state_by_name(const char *name, enum thread_state *state)
{
    for (*state = 0; *state < STATE_COUNT; (*state)++)
        if (strcmp(name, state_name(*state)) == 0)
            return true;
    return false;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[FRAME_KIND_COUNT] = {
        [FRAME_RUBY] = "ruby",     [FRAME_CFUNC] = "cfunc",   [FRAME_NATIVE] = "native",
        [FRAME_KERNEL] = "kernel", [FRAME_MARKER] = "marker",
    };
    return names[kind];
}

const char *unit_name(enum unit unit)
{
    static const char *const names[UNIT_COUNT] = {
        [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes", [UNIT_ITEMS] = "count"};
    return names[unit];
}
