#include "naming/namer.h"

#include "recorder/state.h"

#define MARKER_ATTACHING "[attaching]"

void sample_builder_forget(struct sample_builder *builder)
{
    vec_deinit(&builder->ruby);
    vec_deinit(&builder->frames);
    map_deinit(&builder->woven);
    vec_deinit(&builder->last);
}

static uint32_t lone_marker(struct profile *profile, const char *name)
{
    return stacks_push(&profile->stacks, 0, profile_marker(profile, name, 0));
}

static uint32_t intern_stack(struct recorder *recorder, const id_list *frames)
{
    struct sample_builder *builder = &recorder->samples;
    size_t shared = 0;
    while (shared < frames->count && shared < builder->last.count &&
           builder->last.items[shared].frame == frames->items[shared])
        shared++;

    vec_reserve(&builder->last, frames->count);
    uint32_t stack = shared ? builder->last.items[shared - 1].parent : 0;
    for (size_t i = shared; i < frames->count; i++) {
        stack = stacks_push(&recorder->profile->stacks, stack, frames->items[i]);
        builder->last.items[i] = (struct stack_node){stack, frames->items[i]};
    }
    builder->last.count = frames->count;
    return stack;
}

/* Sets `*reasons` to a bit for each enum reason_id that applies. */
static uint32_t stack_of(struct recorder *recorder, const struct sample_record *record,
                         unsigned *reasons)
{
    *reasons = 0;
    if (sample_is_frameless(record))
        return lone_marker(recorder->profile, MARKER_NO_RUBY);
    struct segment *last =
        record->failure ? NULL : ruby_stacks_find(&recorder->ruby_stacks, record->ruby_stack);
    if (!last) {
        *reasons = REASON_BIT(record->failure ? record->failure : REASON_STACK_FORGOTTEN);
        if (!record->failure)
            ruby_stacks_ask_again(&recorder->ruby_stacks);
        return lone_marker(recorder->profile, MARKER_UNKNOWN);
    }
    if (!last->stack) {
        last->reasons = (uint16_t)ruby_stacks_unfold(recorder, last, &recorder->samples.ruby);
        id_list *frames = &recorder->samples.frames;
        frames->count = 0;
        vec_for_each (frame, &recorder->samples.ruby)
            vec_push(frames, frame->frame);
        last->stack = intern_stack(recorder, frames);
    }
    *reasons = last->reasons;
    return last->stack;
}

unsigned samples_unfold_ruby(struct recorder *recorder, const struct sample_record *record)
{
    ruby_frames *ruby = &recorder->samples.ruby;
    const struct segment *last =
        record->failure ? NULL : ruby_stacks_find(&recorder->ruby_stacks, record->ruby_stack);
    if (last)
        return ruby_stacks_unfold(recorder, last, ruby);
    unsigned reasons;
    uint32_t marker = stack_of(recorder, record, &reasons);
    ruby->count = 0;
    vec_push(ruby,
             (struct ruby_frame){.frame = recorder->profile->stacks.nodes.items[marker].frame});
    return reasons;
}

/* Like stack_of(), with the native frames. Zero if their symbols are yet to be read. */
static uint32_t woven_stack_of(struct recorder *recorder, struct followed_process *followed,
                               const struct sample_record *record, unsigned *reasons)
{
    struct sample_builder *builder = &recorder->samples;
    const struct native_sample *native = &record->native;
    uint64_t key = hash_mix(hash_mix(record->ruby_stack, native->callers), native->pc);
    bool may_keep = !record->failure && native_is_current(followed, native);
    uint64_t woven = may_keep ? map_get_number(&builder->woven, key) : 0;
    if (!woven) {
        *reasons = samples_unfold_ruby(recorder, record);
        builder->frames.count = 0;
        if (!native_weave(recorder, followed, native, &builder->ruby, &builder->frames, reasons))
            return 0;
        woven = (uint64_t)*reasons << 32 | intern_stack(recorder, &builder->frames);
        if (may_keep) {
            map_put_number(&builder->woven, key, woven);
            recorder->native.stacks.bytes += 2 * sizeof(struct map_slot);
        }
    }
    *reasons = woven >> 32;
    return (uint32_t)woven;
}

void samples_enter(struct recorder *recorder, const struct named_sample *named, uint64_t time,
                   uint64_t periods)
{
    if (!named->context)
        return;
    uint64_t end = time > recorder->start_ns ? time - recorder->start_ns : 0;
    uint64_t weight = periods * recorder->period_ns;
    struct sample sample = {
        .start_ns = end > weight ? end - weight : 0,
        .weight = weight,
        .count = periods,
        .state = named->state,
        .context = named->context,
        .stack = named->stack,
    };
    profile_add_sample(recorder->profile, &sample);

    struct counters *counters = &recorder->profile->counters;
    unsigned reasons = named->reasons;
    counters->samples += periods;
    counters->truncated += reasons & REASON_BIT(REASON_TOO_DEEP) ? periods : 0;
    counters->unresolved += reasons & ~(REASON_BIT(REASON_TOO_DEEP) | NATIVE_REASONS) ? periods : 0;
    for (; reasons; reasons &= reasons - 1)
        recorder->samples.reasons[__builtin_ctz(reasons)] += periods;
}

_Static_assert(ACTIVITY_GC_COMPACT == (int)STATE_GC_COMPACT, "an activity is a state");

struct named_sample samples_describe(struct recorder *recorder, struct followed_process *followed,
                                     const struct sample_record *record,
                                     const struct label_value *labels)
{
    struct named_sample named = {.state = record->activity};
    if (record->is_excluded)
        return named;
    struct context context = {
        .thread = record->thread ? record->thread : record->tid,
        .process = followed_profile_id(recorder, followed),
        .tid = record->tid,
        .thread_name = thread_names_of(recorder, followed, record),
        .labels =
            record->thread ? labeller_intern(&recorder->labeller, recorder->profile, labels) : 0,
    };
    named.context = profile_context(recorder->profile, &context);

    uint32_t stack = record->native.pc ? woven_stack_of(recorder, followed, record, &named.reasons)
                                       : stack_of(recorder, record, &named.reasons);
    struct preloader *preloader = &recorder->native.stacks.preloader;
    if ((!record->native.kernel_count || preloader_kernel_symbols(preloader)) && stack)
        named.stack = native_stacks_push_kernel(&recorder->native.stacks, &record->native, stack);
    return named;
}

/* In wall mode, a sample that was pending has had its tick set aside already. */
static void add(struct recorder *recorder, struct followed_process *followed,
                const struct sample_record *record, bool was_pending)
{
    if (followed->state != PROCESS_RUBY) {
        recorder->samples.reasons[REASON_UNKNOWN_PROCESS]++;
        return;
    }
    struct named_sample named = samples_describe(recorder, followed, record, sample_labels(record));
    bool must_wait = named.context && !named.stack;
    bool is_accounted =
        !was_pending && wall_take_sample(recorder, followed, record, must_wait ? NULL : &named);
    if (must_wait)
        native_defer(recorder, followed, record);
    else if (!is_accounted)
        samples_enter(recorder, &named, record->time, 1);
}

void samples_add(struct recorder *recorder, struct followed_process *followed,
                 const struct sample_record *record)
{
    add(recorder, followed, record, false);
}

void samples_add_pending(struct recorder *recorder, struct followed_process *followed,
                         const struct sample_record *record)
{
    add(recorder, followed, record, true);
}

void samples_add_early(struct recorder *recorder, struct followed_process *followed,
                       const struct held_sample *held)
{
    if (recorder->options.when)
        return;
    struct profile *profile = recorder->profile;
    bool frameless = held->time < followed->frameless_ns;
    struct context context = {
        .thread = held->tid,
        .process = followed_profile_id(recorder, followed),
        .tid = held->tid,
        .thread_name = held->tid == (uint32_t)followed->pid ? profile_string(profile, "main") : 0,
    };
    struct named_sample named = {
        .context = profile_context(profile, &context),
        .stack = lone_marker(profile, frameless ? MARKER_NO_RUBY : MARKER_ATTACHING),
        .reasons = frameless ? 0 : REASON_BIT(REASON_ATTACHING),
        .state = STATE_RUNNING,
    };
    samples_enter(recorder, &named, held->time, 1);
    recorder->samples.early++;
}
