#include "naming/namer.h"

#include "naming/native_stacks.h"
#include "naming/sample_context.h"
#include "naming/thread_names.h"
#include "process/description.h"

_Static_assert(ACTIVITY_GC_COMPACT == (int)STATE_GC_COMPACT, "an activity is a state");

/* A loop has a few hundred samples that differ. In a large application hardly any two are alike. */
#define WOVEN_SLOTS 2048

struct woven_stack {
    uint64_t key; /* of all that a sample says of its frames */
    uint32_t stack;
    uint32_t reasons;
};

struct namer {
    struct profile *profile;
    struct address_spaces *spaces;
    struct ruby_stacks ruby_stacks;
    struct native_stacks native_stacks;
    struct context_namer contexts;
    struct thread_names thread_names;

    /* The stack in hand. */
    ruby_frames ruby;
    id_list frames;

    /* The stack that was built last, whose first frames the next one is likely to share. */
    VEC(struct stack_node) last; /* `parent` holds the id of the stack that ends at the frame */

    struct woven_stack woven[WOVEN_SLOTS];
};

struct namer *namer_create(struct profile *profile, const struct rule_set *rules,
                           struct address_spaces *spaces)
{
    struct namer *namer = xmalloc(sizeof(*namer));
    *namer = (struct namer){
        .profile = profile,
        .spaces = spaces,
        .ruby_stacks = {.profile = profile},
        .native_stacks = {.profile = profile, .code = spaces ? address_spaces_code(spaces) : NULL},
    };
    context_namer_init(&namer->contexts, rules, &namer->ruby_stacks);
    return namer;
}

void namer_forget(struct namer *namer)
{
    ruby_stacks_forget(&namer->ruby_stacks);
    native_stacks_forget(&namer->native_stacks);
    context_namer_forget(&namer->contexts);
    thread_names_forget(&namer->thread_names);
    memset(namer->woven, 0, sizeof(namer->woven));
    vec_deinit(&namer->ruby);
    vec_deinit(&namer->frames);
    vec_deinit(&namer->last);
}

void namer_finish(const struct namer *namer)
{
    labeller_note_unset(&namer->contexts.labeller);
}

void namer_destroy(struct namer *namer)
{
    if (!namer)
        return;
    namer_forget(namer);
    native_stacks_deinit(&namer->native_stacks);
    context_namer_deinit(&namer->contexts);
    free(namer);
}

void namer_take_segment(struct namer *namer, struct followed_process *process,
                        const struct segment_record *record, size_t size)
{
    ruby_stacks_take_segment(&namer->ruby_stacks, process, record, size);
}

void namer_take_native_stack(struct namer *namer, const struct native_stack_record *record,
                             size_t size)
{
    native_stacks_add(&namer->native_stacks, record, size);
}

static uint32_t intern_stack(struct namer *namer)
{
    const id_list *frames = &namer->frames;
    size_t shared = 0;
    while (shared < frames->count && shared < namer->last.count &&
           namer->last.items[shared].frame == frames->items[shared])
        shared++;

    vec_reserve(&namer->last, frames->count);
    uint32_t stack = shared ? namer->last.items[shared - 1].parent : 0;
    for (size_t i = shared; i < frames->count; i++) {
        stack = stacks_push(&namer->profile->stacks, stack, frames->items[i]);
        namer->last.items[i] = (struct stack_node){stack, frames->items[i]};
    }
    namer->last.count = frames->count;
    return stack;
}

void namer_name_ruby_stack(struct namer *namer, const struct sample_record *record,
                           struct named_sample *named)
{
    struct segment *last = ruby_stacks_find(&namer->ruby_stacks, record);
    if (last && (last->stack || last->depth <= MAX_RUBY_DEPTH)) {
        named->stack = ruby_stacks_intern(&namer->ruby_stacks, last);
        named->reasons |= last->reasons;
        return;
    }
    unsigned reasons = ruby_stacks_unfold(&namer->ruby_stacks, record, &namer->ruby);
    namer->frames.count = 0;
    vec_for_each (frame, &namer->ruby)
        vec_push(&namer->frames, frame->frame);
    named->stack = intern_stack(namer);
    named->reasons |= reasons;
    if (last) {
        last->stack = named->stack;
        last->reasons = reasons;
    }
}

static bool name_woven_stack(struct namer *namer, const struct code_map *map,
                             const struct sample_record *record, struct named_sample *named)
{
    const struct native_sample *native = &record->native;
    uint64_t key = hash_mix(hash_mix(record->ruby_stack, native->callers), native->pc);
    /* Whether the sampler unwound it by what its process really had mapped. */
    bool is_current = map && map->id == native->space_id;
    bool may_keep = !record->failure && is_current;
    struct woven_stack *slot = &namer->woven[key % WOVEN_SLOTS], woven = *slot;
    if (!may_keep || woven.key != key) {
        unsigned reasons = ruby_stacks_unfold(&namer->ruby_stacks, record, &namer->ruby);
        enum reason_id gap;
        namer->frames.count = 0;
        if (!native_stacks_weave(&namer->native_stacks, native, map, &namer->ruby, &namer->frames,
                                 &gap))
            return false;
        /* A table may have been built since for another process, or be wanted now. */
        if (gap == REASON_NATIVE_NO_TABLE || !is_current)
            address_spaces_outdate(namer->spaces, record->header.serial);
        woven =
            (struct woven_stack){key, intern_stack(namer), reasons | (gap ? REASON_BIT(gap) : 0)};
        if (may_keep)
            *slot = woven;
    }
    named->reasons |= woven.reasons;
    named->stack = woven.stack;
    return true;
}

static void name_context(struct namer *namer, struct followed_process *process,
                         const struct sample_record *record, const void *values,
                         struct named_sample *named)
{
    struct fork_origin origin = {process->parent, process->start_time};
    struct sample_context found = context_namer_name(&namer->contexts, record, values, origin);
    struct context context = {
        .thread = record->thread ? record->thread : record->tid,
        .process = followed_profile_id(process),
        .tid = record->tid,
        .thread_name = thread_names_of(&namer->thread_names, process, record),
        .labels = found.labels,
        .work = found.work,
    };
    named->context = profile_context(namer->profile, &context);
    named->run = found.run;
    named->reasons = found.is_incomplete ? REASON_BIT(REASON_CONTEXT_UNREADABLE) : 0;
}

bool namer_name_frames(struct namer *namer, const struct code_map *map,
                       const struct sample_record *record, struct named_sample *named)
{
    struct named_sample whole = *named;
    if (!record->native.pc)
        namer_name_ruby_stack(namer, record, &whole);
    else if (!name_woven_stack(namer, map, record, &whole))
        return false;
    if (record->failure == REASON_STACK_CHANGING && ruby_stacks_find(&namer->ruby_stacks, record)) {
        uint32_t marker = profile_marker(namer->profile, MARKER_CHANGING, 0);
        whole.stack = stacks_push(&namer->profile->stacks, whole.stack, marker);
        whole.reasons |= REASON_BIT(REASON_STACK_CHANGING);
    }
    if (!native_stacks_push_kernel(&namer->native_stacks, &record->native, &whole.stack))
        return false;
    *named = whole;
    return true;
}

bool namer_name(struct namer *namer, struct followed_process *process, const struct code_map *map,
                const struct sample_record *record, const void *values, struct named_sample *named)
{
    *named = (struct named_sample){.state = record->activity};
    if (record->is_excluded)
        return true;
    name_context(namer, process, record, values, named);
    return namer_name_frames(namer, map, record, named);
}

void namer_give_up_native_frames(struct namer *namer, const struct sample_record *record,
                                 struct named_sample *named)
{
    namer_name_ruby_stack(namer, record, named);
    named->stack =
        stacks_push(&namer->profile->stacks, named->stack, native_gap_frame(namer->profile, false));
    named->reasons |= REASON_BIT(REASON_NATIVE_SYMBOLS_LATE);
}

struct named_sample namer_name_early(struct namer *namer, struct followed_process *process,
                                     const struct early_sample *sample, bool frameless)
{
    struct profile *profile = namer->profile;
    struct context context = {
        .thread = sample->tid,
        .process = followed_profile_id(process),
        .tid = sample->tid,
        .thread_name = sample->tid == (uint32_t)process->pid ? profile_string(profile, "main") : 0,
    };
    uint32_t marker = profile_marker(profile, frameless ? MARKER_NO_RUBY : MARKER_ATTACHING, 0);
    return (struct named_sample){
        .context = profile_context(profile, &context),
        .stack = stacks_push(&profile->stacks, 0, marker),
        .reasons = frameless ? 0 : REASON_BIT(REASON_ATTACHING),
        .state = STATE_RUNNING,
    };
}

void namer_preload(struct namer *namer)
{
    preloader_kernel_symbols(&namer->native_stacks.preloader);
}

bool namer_poll(struct namer *namer, bool wait)
{
    if (wait)
        preloader_finish(&namer->native_stacks.preloader);
    return wait || preloader_poll(&namer->native_stacks.preloader);
}

size_t namer_bytes(const struct namer *namer)
{
    return namer->ruby_stacks.bytes + namer->native_stacks.bytes;
}

bool namer_wants_resend(const struct namer *namer)
{
    return namer->ruby_stacks.wants_resend;
}
