#include "profile/file_frames.h"

#include "base/text.h"

/* The nearest frame of Ruby code or of a C method, from `stack` towards the root. */
static const struct frame *ruby_frame_from(const struct profile *profile, uint32_t stack)
{
    for (; stack; stack = profile->stacks.nodes.items[stack].parent) {
        const struct frame *frame = leaf_frame(profile, stack);
        if (frame->kind == FRAME_RUBY || frame->kind == FRAME_CFUNC)
            return frame;
    }
    return NULL;
}

/* Bootsnap compiles a file as if it were the program, so that its top level is named <main>. */
static bool has_name_of_file(const struct profile *profile, const struct frame *frame)
{
    const char *name = profile_text(profile, frame->name);
    return frame->kind == FRAME_RUBY && frame->file &&
           (text_equal(name, "<top (required)>") || text_equal(name, "<main>"));
}

/* The program itself has no caller, and evaluated code takes the name of the frame around it. */
static bool is_loaded(const struct profile *profile, uint32_t stack)
{
    const struct frame *caller =
        ruby_frame_from(profile, profile->stacks.nodes.items[stack].parent);
    if (!caller)
        return text_equal(profile_text(profile, leaf_frame(profile, stack)->name),
                          "<top (required)>");
    return caller->kind != FRAME_CFUNC ||
           !text_ends_with(profile_text(profile, caller->name) ?: "", "eval");
}

uint32_t *find_file_frames(const struct profile *profile)
{
    AUTO_FREE bool *is_named = xcalloc(profile->frames.count, sizeof(bool));
    for (size_t id = 1; id < profile->frames.count; id++)
        is_named[id] = has_name_of_file(profile, &profile->frames.items[id]);
    uint32_t *innermost = xcalloc(profile->stacks.nodes.count, sizeof(*innermost));
    for (uint32_t id = 1; id < profile->stacks.nodes.count; id++) {
        const struct stack_node *node = &profile->stacks.nodes.items[id];
        innermost[id] =
            is_named[node->frame] && is_loaded(profile, id) ? id : innermost[node->parent];
    }
    return innermost;
}
