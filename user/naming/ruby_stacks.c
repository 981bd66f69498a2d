#include "naming/ruby_stacks.h"

#include "base/memory_cache.h"
#include "base/text.h"
#include "process/examine.h"
#include "process/memory.h"

void ruby_stacks_forget(struct ruby_stacks *stacks)
{
    map_deinit_and_free(&stacks->segments);
    vec_deinit(&stacks->chain);
    *stacks = (struct ruby_stacks){.profile = stacks->profile};
}

/* One segment, while it is being named. */
struct segment_naming {
    struct ruby_stacks *stacks;
    struct followed_process *process;
    bool has_memory;
    struct memory_cache memory;
};

static struct ruby_frame marker(struct profile *profile, const char *name, enum reason_id reason)
{
    return (struct ruby_frame){.frame = profile_marker(profile, name, 0),
                               .reason = (uint8_t)reason};
}

static struct ruby_method *find_method(struct segment_naming *naming, const struct raw_frame *raw)
{
    struct followed_process *process = naming->process;
    const struct process_table *table = process->table;
    if (!naming->has_memory)
        memory_cache_init(&naming->memory, followed_memory(process));
    naming->has_memory = true;
    struct ruby_method *method =
        ruby_names_find(&process->names, &naming->memory.memory, raw, table->now);

    /* A fork that has gone ran mostly its parent's code. The method's id tells if this was. */
    struct followed_process *parent = method ? NULL : map_get(&table->by_serial, process->parent);
    if (parent && parent->names.family == process->names.family)
        method = ruby_names_find(&parent->names, followed_memory(parent), raw, table->now);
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

static struct ruby_frame name_frame(struct segment_naming *naming, const struct raw_frame *raw,
                                    uint32_t caller)
{
    struct profile *profile = naming->stacks->profile;
    if (!raw->method)
        return raw->pc & RAW_FRAME_CUT ? marker(profile, MARKER_TRUNCATED, REASON_TOO_DEEP)
                                       : marker(profile, MARKER_UNKNOWN, REASON_FRAME_UNREADABLE);

    struct ruby_method *method = find_method(naming, raw);
    if (!method) {
        naming->stacks->wants_resend |= !naming->process->ended_ns;
        return marker(profile, MARKER_UNKNOWN, REASON_METHOD_GONE);
    }
    return (struct ruby_frame){
        .c_function = method->c_function,
        .frame = frame_of(profile, method, raw->pc & ~(uint64_t)RAW_FRAME_FLAGS, caller),
        .is_handler = method->is_handler,
        .is_file = method->is_file,
    };
}

void ruby_stacks_take_segment(struct ruby_stacks *stacks, struct followed_process *process,
                              const struct segment_record *record, size_t size)
{
    map_prefetch(&stacks->segments, record->id);
    struct segment *parent = map_get(&stacks->segments, record->parent);
    if (process->state != PROCESS_RUBY || map_get(&stacks->segments, record->id) ||
        (!parent && record->parent != stack_root_id(&record->header)))
        return;

    size_t count = (size - offsetof(struct segment_record, frames)) / sizeof(struct raw_frame);
    ruby_names_prefetch(&process->names, record->frames, count);
    size_t bytes = sizeof(struct segment) + count * sizeof(struct ruby_frame);
    struct segment *segment = xmalloc(bytes);
    *segment = (struct segment){.parent = parent, .count = (uint8_t)count};
    segment->reasons = parent ? parent->reasons : 0;
    segment->loading = parent ? parent->loading : 0;
    segment->depth = (uint16_t)(count + (parent ? parent->depth : 0));

    struct segment_naming naming; /* its cache is too large to clear */
    naming.stacks = stacks;
    naming.process = process;
    naming.has_memory = false;
    uint32_t caller = parent ? parent->frames[parent->count - 1].frame : 0;
    for (size_t i = 0; i < count; i++) {
        struct ruby_frame frame = name_frame(&naming, &record->frames[i], caller);
        frame.finish = record->frames[i].pc & RAW_FRAME_FINISH;
        segment->reasons |= frame.reason ? REASON_BIT(frame.reason) : 0;
        /* A frame without a name may be a file's too. */
        if (frame.is_file || frame.reason)
            segment->loading = stacks->profile->frames.items[frame.frame].file;
        segment->frames[i] = frame;
        caller = frame.frame;
    }
    map_put(&stacks->segments, record->id, segment);
    stacks->bytes += bytes + 3 * sizeof(struct map_slot);
    if (segment->reasons)
        examine_after_naming_failure(process);
}

uint32_t ruby_stacks_file_of_caller(const struct ruby_stacks *stacks,
                                    const struct sample_record *record, const char *method)
{
    const struct profile *profile = stacks->profile;
    bool is_caller = false;
    for (const struct segment *at = ruby_stacks_find(stacks, record); at; at = at->parent) {
        for (size_t i = at->count; i--;) {
            const struct frame *frame = &profile->frames.items[at->frames[i].frame];
            if (is_caller)
                return frame->file;
            is_caller = text_equal(profile_text(profile, frame->name), method);
        }
    }
    return 0;
}

static bool takes_place_of(const struct ruby_frame *frame, const struct ruby_frame *caller)
{
    return frame->is_handler && !caller->reason;
}

uint32_t ruby_stacks_intern(struct ruby_stacks *stacks, struct segment *last)
{
    struct stacks *tree = &stacks->profile->stacks;
    struct segment *known = last;
    stacks->chain.count = 0;
    for (; known && !known->stack; known = known->parent)
        vec_push(&stacks->chain, known);
    uint32_t stack = known ? known->stack : 0;
    const struct ruby_frame *caller = known ? &known->frames[known->count - 1] : NULL;
    while (stacks->chain.count) {
        struct segment *segment = stacks->chain.items[--stacks->chain.count];
        for (size_t i = 0; i < segment->count; caller = &segment->frames[i++]) {
            if (caller && takes_place_of(&segment->frames[i], caller))
                stack = tree->nodes.items[stack].parent;
            stack = stacks_push(tree, stack, segment->frames[i].frame);
        }
        segment->stack = stack;
    }
    return stack;
}

static void cut_middle(struct profile *profile, ruby_frames *frames)
{
    size_t end = MAX_RUBY_DEPTH / 2;
    frames->items[end] = marker(profile, MARKER_TRUNCATED, REASON_TOO_DEEP);
    memmove(&frames->items[end + 1], &frames->items[frames->count - end],
            end * sizeof(*frames->items));
    frames->count = 2 * end + 1;
}

static unsigned unfold_marker(struct ruby_stacks *stacks, const struct sample_record *record,
                              ruby_frames *frames)
{
    enum reason_id reason = record->failure;
    if (!reason && record->ruby_stack != stack_root_id(&record->header)) {
        reason = REASON_STACK_FORGOTTEN;
        stacks->wants_resend = true;
    }
    frames->count = 0;
    const char *name = reason == REASON_STACK_CHANGING ? MARKER_CHANGING
                       : reason                        ? MARKER_UNKNOWN
                                                       : MARKER_NO_RUBY;
    vec_push(frames, marker(stacks->profile, name, REASON_NONE));
    return reason ? REASON_BIT(reason) : 0;
}

unsigned ruby_stacks_unfold(struct ruby_stacks *stacks, const struct sample_record *record,
                            ruby_frames *frames)
{
    struct segment *last = ruby_stacks_find(stacks, record);
    if (!last)
        return unfold_marker(stacks, record, frames);
    unsigned reasons = last->reasons;
    stacks->chain.count = 0;
    for (struct segment *segment = last; segment; segment = segment->parent)
        vec_push(&stacks->chain, segment);
    vec_reserve(frames, stacks->chain.count * SEGMENT_FRAMES);

    size_t count = 0;
    while (stacks->chain.count) {
        const struct segment *segment = stacks->chain.items[--stacks->chain.count];
        for (size_t i = 0; i < segment->count; i++) {
            struct ruby_frame frame = segment->frames[i];
            if (count && takes_place_of(&frame, &frames->items[count - 1]))
                frame.finish |= frames->items[--count].finish;
            frames->items[count++] = frame;
        }
    }
    frames->count = count;
    if (count <= MAX_RUBY_DEPTH)
        return reasons;
    cut_middle(stacks->profile, frames);
    return reasons | REASON_BIT(REASON_TOO_DEEP);
}
