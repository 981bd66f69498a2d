#include "import/foreign.h"

#include "base/text.h"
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
