#include "naming/ruby_stacks.h"

#include "base/memory_cache.h"
#include "recorder/state.h"

void ruby_stacks_deinit(struct ruby_stacks *stacks)
{
    map_deinit_and_free(&stacks->segments);
    vec_deinit(&stacks->chain);
    *stacks = (struct ruby_stacks){0};
}

struct namer {
    struct recorder *recorder;
    struct followed_process *followed;
    bool has_memory;
    struct memory_cache memory;
};

static struct ruby_frame marker(struct profile *profile, const char *name, enum reason_id reason)
{
    return (struct ruby_frame){.frame = profile_marker(profile, name, 0),
                               .reason = (uint8_t)reason};
}

static struct ruby_method *find_method(struct namer *namer, const struct raw_frame *raw)
{
    struct followed_process *followed = namer->followed;
    if (!namer->has_memory)
        memory_cache_init(&namer->memory, followed_memory(namer->recorder, followed));
    namer->has_memory = true;
    struct ruby_method *method =
        ruby_names_find(&followed->names, &namer->memory.memory, raw, namer->recorder->now);

    /* A fork that has gone ran mostly its parent's code. The method's id tells if this was. */
    struct followed_process *parent =
        method ? NULL : map_get(&namer->recorder->processes.by_serial, followed->parent);
    if (parent && parent->names.family == followed->names.family)
        method = ruby_names_find(&parent->names, followed_memory(namer->recorder, parent), raw,
                                 namer->recorder->now);
    return method;
}

/* A C method is shown at the file and line of its caller. */
static uint32_t describe(struct profile *profile, const struct ruby_method *method, uint64_t pc,
                         uint32_t caller)
{
    struct frame frame = {.name = method->memo.name};
    if (method->path) {
        frame.kind = FRAME_RUBY;
        frame.file = method->memo.file;
        frame.line = lines_at(&method->lines, pc);
        frame.first_line = method->first_line;
    } else {
        frame.kind = FRAME_CFUNC;
        frame.file = profile->frames.items[caller].file;
        frame.line = profile->frames.items[caller].line;
    }
    return profile_frame(profile, &frame);
}

/* Most methods are met at a few places only, and forks share a method with what it remembers. */
static uint32_t frame_of(struct profile *profile, struct ruby_method *method, uint64_t pc,
                         uint32_t caller)
{
    struct method_memo *memo = &method->memo;
    if (!memo->name || memo->generation != profile->generation)
        *memo = (struct method_memo){
            .generation = profile->generation,
            .name = profile_string(profile, method->label),
            .file = method->path ? profile_string(profile, method->path) : 0,
        };
    uint32_t key = method->path ? (uint32_t)pc : caller;
    for (size_t i = 0; i < memo->filled && i < METHOD_MEMO_SITES; i++)
        if (memo->sites[i].key == key)
            return memo->sites[i].frame;

    size_t slot = memo->filled++ % METHOD_MEMO_SITES;
    memo->sites[slot].key = key;
    memo->sites[slot].frame = describe(profile, method, pc, caller);
    return memo->sites[slot].frame;
}

static struct ruby_frame name_frame(struct namer *namer, const struct raw_frame *raw,
                                    uint32_t caller)
{
    struct profile *profile = namer->recorder->profile;
    if (!raw->method)
        return raw->pc & RAW_FRAME_CUT ? marker(profile, MARKER_TRUNCATED, REASON_TOO_DEEP)
                                       : marker(profile, MARKER_UNKNOWN, REASON_FRAME_UNREADABLE);

    struct ruby_method *method = find_method(namer, raw);
    if (!method) {
        namer->recorder->ruby_stacks.wants_resend |= !namer->followed->ended_ns;
        return marker(profile, MARKER_UNKNOWN, REASON_METHOD_GONE);
    }
    return (struct ruby_frame){
        .c_function = method->c_function,
        .frame = frame_of(profile, method, raw->pc & ~(uint64_t)RAW_FRAME_FLAGS, caller),
        .is_handler = method->is_handler,
    };
}

void ruby_stacks_take_segment(struct recorder *recorder, struct followed_process *followed,
                              const struct segment_record *record, size_t size)
{
    struct ruby_stacks *stacks = &recorder->ruby_stacks;
    const struct segment *parent = ruby_stacks_find(stacks, record->parent);
    if (followed->state != PROCESS_RUBY || ruby_stacks_find(stacks, record->id) ||
        (!parent && record->parent != stack_root_id(&record->header)))
        return;

    size_t count = (size - offsetof(struct segment_record, frames)) / sizeof(struct raw_frame);
    size_t bytes = sizeof(struct segment) + count * sizeof(struct ruby_frame);
    struct segment *segment = xmalloc(bytes);
    *segment = (struct segment){.parent = parent, .count = (uint8_t)count};
    segment->reasons = parent ? parent->reasons : 0;

    struct namer namer;
    namer.recorder = recorder;
    namer.followed = followed;
    namer.has_memory = false;
    uint32_t caller = parent ? parent->frames[parent->count - 1].frame : 0;
    for (size_t i = 0; i < count; i++) {
        struct ruby_frame frame = name_frame(&namer, &record->frames[i], caller);
        frame.finish = record->frames[i].pc & RAW_FRAME_FINISH;
        segment->reasons |= frame.reason ? REASON_BIT(frame.reason) : 0;
        segment->frames[i] = frame;
        caller = frame.frame;
    }
    map_put(&stacks->segments, record->id, segment);
    stacks->bytes += bytes + 3 * sizeof(struct map_slot);
    if (segment->reasons)
        examine_after_naming_failure(recorder, followed);
}

static void cut_middle(struct profile *profile, ruby_frames *frames)
{
    size_t end = MAX_RUBY_DEPTH / 2;
    frames->items[end] = marker(profile, MARKER_TRUNCATED, REASON_TOO_DEEP);
    memmove(&frames->items[end + 1], &frames->items[frames->count - end],
            end * sizeof(*frames->items));
    frames->count = 2 * end + 1;
}

unsigned ruby_stacks_unfold(struct recorder *recorder, const struct segment *last,
                            ruby_frames *frames)
{
    struct ruby_stacks *stacks = &recorder->ruby_stacks;
    unsigned reasons = last->reasons;
    stacks->chain.count = 0;
    for (const struct segment *segment = last; segment; segment = segment->parent)
        vec_push(&stacks->chain, segment);
    vec_reserve(frames, stacks->chain.count * SEGMENT_FRAMES);

    size_t count = 0;
    while (stacks->chain.count) {
        const struct segment *segment = stacks->chain.items[--stacks->chain.count];
        for (size_t i = 0; i < segment->count; i++) {
            struct ruby_frame frame = segment->frames[i];
            if (frame.is_handler && count && !frames->items[count - 1].reason)
                frame.finish |= frames->items[--count].finish;
            frames->items[count++] = frame;
        }
    }
    frames->count = count;
    if (count <= MAX_RUBY_DEPTH)
        return reasons;
    cut_middle(recorder->profile, frames);
    return reasons | REASON_BIT(REASON_TOO_DEEP);
}
