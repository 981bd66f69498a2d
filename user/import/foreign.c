#include "import/foreign.h"

#include <string.h>

#include "base/text.h"
#include "hash.h"
#include "profile/limits.h"

uint32_t foreign_frame(struct profile *profile, const char *name, const char *file,
                       struct frame frame)
{
    static const struct {
        const char *suffix;
        enum frame_kind kind;
    } suffixes[] = {
        {" [c function]", FRAME_CFUNC}, /* rbspy */
        {"_[k]", FRAME_KERNEL},         /* FlameGraph's scripts */
    };
    size_t length = strlen(name);
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        if (text_ends_with(name, suffixes[i].suffix)) {
            length = strlen(name) - strlen(suffixes[i].suffix);
            frame.kind = suffixes[i].kind;
        }
    }
    if (text_equal(file, "<C method>") || text_equal(file, "<cfunc>")) {
        frame.kind = FRAME_CFUNC;
        file = NULL;
    }
    if (file && (!*file || strcmp(file, "(unknown)") == 0))
        file = NULL;
    /* A method may be named [] or []=. */
    if (frame.kind == FRAME_RUBY && !file && name[0] == '[' && length > 2 &&
        name[length - 1] == ']')
        frame.kind = FRAME_MARKER;
    frame.name = length ? profile_bytes(profile, name, length) : 0;
    frame.file = profile_string(profile, file);
    return profile_frame(profile, &frame);
}

void foreign_sample(struct profile *profile, struct sample sample)
{
    static const struct {
        const char *leaf;
        enum thread_state state;
    } stackprof_states[] = {
        {"(garbage collection)", STATE_GC_MARK},
        {"(marking)", STATE_GC_MARK},
        {"(sweeping)", STATE_GC_SWEEP},
    };
    uint32_t leaf = profile->stacks.nodes.items[sample.stack].frame;
    const char *name = profile_text(profile, profile->frames.items[leaf].name);
    for (size_t i = 0; i < ARRAY_SIZE(stackprof_states); i++)
        if (text_equal(name, stackprof_states[i].leaf))
            sample.state = stackprof_states[i].state;

    profile_add_sample(profile, &sample);
    profile->counters.taken += sample.count;
    profile->counters.samples += sample.count;
}

void foreign_lose(struct profile *profile, uint64_t count)
{
    if (!count)
        return;
    profile->counters.taken += count;
    profile->counters.lost += count;
    *profile_reason(profile, "profiler_missed") += count;
}

uint32_t foreign_metric(struct profile *profile, const struct metric *metric)
{
    struct error ignored;
    uint32_t id;
    return profile_metric(profile, metric, &id, &ignored) ? id : METRIC_TIME;
}

uint64_t foreign_unit_ns(const char *unit)
{
    static const char *const units[] = {"nanoseconds", "microseconds", "milliseconds", "seconds"};
    uint64_t ns = 1;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++, ns *= 1000)
        if (text_equal(unit, units[i]))
            return ns;
    return 0;
}

void foreign_forget_times(struct profile *profile)
{
    vec_for_each (sample, &profile->samples)
        sample->start_ns = 0;
    profile_mark_untimed(profile);
}

/* By stack: its outermost frame that is not native, or 0. The caller frees it. */
static uint32_t *find_ruby_roots(const struct profile *profile)
{
    uint32_t *roots = xcalloc(profile->stacks.nodes.count, sizeof(*roots));
    for (size_t id = 1; id < profile->stacks.nodes.count; id++) {
        const struct stack_node *node = &profile->stacks.nodes.items[id];
        bool is_native = profile->frames.items[node->frame].kind == FRAME_NATIVE;
        roots[id] = roots[node->parent] ?: is_native ? 0 : node->frame;
    }
    return roots;
}

void foreign_name_main_threads(struct profile *profile)
{
    AUTO_FREE uint32_t *roots = find_ruby_roots(profile);
    CLEANUP(map_deinit) struct map mains = {0};
    vec_for_each (sample, &profile->samples) {
        const struct context *context = &profile->contexts.items[sample->context];
        uint32_t name = profile->frames.items[roots[sample->stack]].name;
        if (context->thread && text_equal(profile_text(profile, name), "<main>"))
            map_put_number(&mains, hash_pair(context->process, context->thread), true);
    }
    vec_for_each (sample, &profile->samples) {
        struct context context = profile->contexts.items[sample->context];
        if (context.thread_name ||
            !map_get_number(&mains, hash_pair(context.process, context.thread)))
            continue;
        context.thread_name = profile_string(profile, "main");
        sample->context = profile_context(profile, &context);
    }
}

int32_t foreign_line(int64_t number)
{
    /* Some writers spell a negative line as an unsigned number of 32 bits. */
    return number >= INT32_MIN && number <= UINT32_MAX ? (int32_t)number : 0;
}

bool foreign_check_size(const struct profile *profile, struct error *err)
{
    if (profile->counters.samples > PROFILE_MAX_AMOUNT)
        return fail(err, "the counts add up to more than the limit of 2^62");
    return profile_check_size(profile, err);
}

size_t foreign_mark_size(const void *text, size_t size)
{
    return size >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
}
