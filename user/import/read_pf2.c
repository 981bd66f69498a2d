/*
 * pf2's dump, and its JSON for the Firefox Profiler. Neither has the interval or says which time
 * was sampled, and the samples' clock has no useful origin.
 */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "import/firefox_tables.h"
#include "import/foreign.h"
#include "import/periods.h"
#include "import/readers.h"

#define DEFAULT_INTERVAL_NS (9 * NS_PER_MS)

static void complete_frame(struct profile *profile, struct firefox_frame *frame)
{
    (void)profile;
    if (frame->frame.kind == FRAME_RUBY && !frame->file)
        frame->frame.kind = FRAME_CFUNC;
    if (text_equal(frame->name, "<unknown>"))
        frame->name = "";
}

static bool is_of_signal(const struct profile *profile, uint32_t stack)
{
    const struct frame *frame = &profile->frames.items[profile->stacks.nodes.items[stack].frame];
    const char *name = profile_text(profile, frame->name);
    return frame->kind == FRAME_NATIVE &&
           (text_equal(name, MARKER_UNKNOWN) || text_equal(name, "__restore_rt") ||
            text_equal(name, "__kernel_rt_sigreturn"));
}

/* pf2 unwinds from its signal handler, so each stack ends in the kernel's way back from that. */
static void drop_signal_frames(struct profile *profile)
{
    vec_for_each (sample, &profile->samples)
        if (is_of_signal(profile, sample->stack))
            sample->stack = profile->stacks.nodes.items[sample->stack].parent;
}

static void finish(struct profile *profile)
{
    drop_signal_frames(profile);
    uint64_t period = periods_estimate(profile, TIMER_OF_PROCESS);
    periods_weigh(profile, period ?: DEFAULT_INTERVAL_NS);
    periods_begin_at_first(profile);
    foreign_name_main_threads(profile);
    if (profile->samples.count)
        profile_note(profile,
                     "pf2 saves neither its interval nor whether it took CPU or wall time. Times "
                     "take a sample as %s, %s",
                     format_duration(period ?: DEFAULT_INTERVAL_NS).text,
                     period ? "the usual time between two" : "its default");
}

bool is_pf2_json(const json_t *root)
{
    const json_t *meta = json_object_get(root, "meta");
    const json_t *thread = json_array_get(json_object_get(root, "threads"), 0);
    return is_firefox(root) && text_equal(member_text(meta, "product"), "ruby") &&
           json_is_true(json_object_get(thread, "isJsTracer"));
}

void read_pf2_json(struct document *document)
{
    CLEANUP(firefox_threads_deinit)
    struct firefox_threads threads = {document, complete_frame,
                                      .origin_ms = firefox_first_time_ms(document->root)};
    while (firefox_next_thread(&threads)) {
        /* Its pid and tid are both the address of the thread. */
        threads.context =
            (struct context){.thread = document_number(json_object_get(threads.thread, "tid"))};
        struct firefox_rows rows = {.table = document_object(document, threads.thread, "samples")};
        for (struct sample sample; firefox_next_row(&threads, &rows, &sample);) {
            sample.count = 1;
            foreign_sample(document->profile, sample);
        }
    }
    finish(document->profile);
}

static uint32_t read_location(struct document *document, const json_t *location)
{
    const json_t *function =
        document_item(document, document_array(document, document->root, "functions"),
                      json_object_get(location, "function_index"), "function_index");
    bool is_native = text_equal(member_text(function, "implementation"), "native");
    struct firefox_frame frame = {
        .name = document_text(document, json_object_get(function, "name")) ?: "",
        .file = document_text(document, json_object_get(function, "filename")),
        .frame = {.line = document_line(json_object_get(location, "lineno")),
                  .first_line = document_line(json_object_get(function, "start_lineno")),
                  .kind = is_native ? FRAME_NATIVE : FRAME_RUBY}};
    complete_frame(document->profile, &frame);
    return foreign_frame(document->profile, frame.name, frame.file, frame.frame);
}

/* Both stacks begin at the leaf. As in pf2's reports, Ruby's goes under the outermost VM loop. */
static uint32_t read_stack(struct document *document, const id_list *frames, const json_t *sample)
{
    struct profile *profile = document->profile;
    const json_t *ruby = document_array(document, sample, "stack");
    const json_t *native = json_object_get(sample, "native_stack");
    size_t ruby_left = json_array_size(ruby), native_left = json_array_size(native);
    uint32_t stack = 0;
    for (bool is_in_vm = false; ruby_left || native_left;) {
        const json_t *index = ruby_left && (is_in_vm || !native_left)
                                  ? json_array_get(ruby, --ruby_left)
                                  : json_array_get(native, --native_left);
        uint32_t frame = document_id(document, frames, index, "stack");
        const char *name = profile_text(profile, profile->frames.items[frame].name);
        is_in_vm |= name && text_starts_with(name, "vm_exec_core");
        stack = stacks_push(&profile->stacks, stack, frame);
    }
    return stack;
}

bool is_pf2_dump(const json_t *root)
{
    return json_object_get(root, "start_timestamp_ns") && json_object_get(root, "locations");
}

void read_pf2_dump(struct document *document)
{
    struct profile *profile = document->profile;
    const json_t *root = document->root, *item;
    const json_t *locations = document_array(document, root, "locations");
    const json_t *samples = document_array(document, root, "samples");
    CLEANUP(id_list_deinit) id_list frames = {0};
    size_t index;
    json_array_foreach (locations, index, item)
        vec_push(&frames, read_location(document, item));
    json_array_foreach (samples, index, item) {
        struct context context = {.thread =
                                      document_number(json_object_get(item, "ruby_thread_id"))};
        if (!document_is_sound(document))
            return;
        /* It is the difference of two clocks, and has wrapped around. */
        uint64_t elapsed = (uint64_t)json_integer_value(json_object_get(item, "elapsed_ns"));
        foreign_sample(profile, (struct sample){.start_ns = elapsed,
                                                .count = 1,
                                                .context = profile_context(profile, &context),
                                                .stack = read_stack(document, &frames, item)});
    }
    profile->start_unix_ns = document_number(json_object_get(root, "start_timestamp_ns"));
    profile->duration_ns = document_number(json_object_get(root, "duration_ns"));
    foreign_lose(profile, document_number(json_object_get(root, "dropped_sample_count")));
    finish(profile);
}
