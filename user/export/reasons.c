#include "export/reasons.h"

#include "base/text.h"
#include "base/units.h"

#define MANY_PERCENT 1

enum harm {
    HARM_TO_FIGURES,
    HARM_TO_FIGURES_IF_MANY,
    HARM_TO_FRAMES,
    HARM_TO_FRAMES_IF_MANY,
    HARM_NONE, /* the time and the Ruby frames are right */
};

/* The sentence is "3 THINGs were FATE". */
struct wording {
    const char *name;
    enum harm harm;
    const char *thing;
    const char *fate;
};

static const struct wording wordings[] = {
    {"ring_full", HARM_TO_FIGURES, "sample",
     "lost because rbpf could not read samples as fast as they came; lower the rate"},
    {"unknown_process", HARM_TO_FIGURES, "sample",
     "lost in a process that rbpf refused, or whose start it missed"},
    {"stalled", HARM_TO_FIGURES, "sample", "lost while rbpf itself was kept from running"},
    {"not_written", HARM_TO_FIGURES, "sample", "lost because the agent could not write its file"},
    {"profiler_missed", HARM_TO_FIGURES_IF_MANY, "sample",
     "missed by the profiler that made the file, so times come out short"},
    {"wait_lost", HARM_TO_FIGURES, "wait", "lost, so the counts of waits are too low"},
    {"allocation_lost", HARM_TO_FIGURES, "sample",
     "lost among those of allocations, so the others stand for more objects"},
    {"class_unknown", HARM_TO_FIGURES_IF_MANY, "sample",
     "left without a class, as the object was freed before rbpf could look"},
    {"survival_unknown", HARM_TO_FIGURES, "sample",
     "not followed through GC runs that came too fast, so retained figures may be too low"},
    {"compacted", HARM_TO_FIGURES, "sample",
     "no longer followed after a compaction, so retained figures may be too low"},
    {"throttled", HARM_TO_FIGURES, "pause",
     "forced on the sampling timer by the kernel, so times come out short; lower the rate"},
    {"process_missed", HARM_TO_FIGURES, "fork",
     "not followed, as there were too many processes at once"},
    {"file_damaged", HARM_TO_FIGURES, "file", "cut off or damaged, and read only in part"},
    {"context_unreadable", HARM_TO_FIGURES_IF_MANY, "sample",
     "left without an endpoint, job, test, query or require that could not be read"},
    {"label_limit", HARM_TO_FIGURES, "label set", "cut to the length that a file can hold"},
    {"number_limit", HARM_TO_FIGURES, "number", "cut to the largest that a file can hold"},
    {"fact_limit", HARM_TO_FIGURES, "fact", "dropped, as a file cannot hold so many"},
    {"note_limit", HARM_TO_FIGURES, "note", "dropped, as a file cannot hold so many"},
    {"estimated", HARM_TO_FIGURES_IF_MANY, "sample",
     "estimated from the one before or after, while rbpf was briefly kept from running"},
    {"too_deep", HARM_TO_FRAMES, "stack", "too deep, and cut in the middle: see [truncated]"},
    {"depth_limit", HARM_TO_FRAMES, "stack",
     "too deep for a file, and cut in the middle: see [truncated]"},
    {"text_limit", HARM_TO_FRAMES, "text", "cut to the length that a file can hold"},
    {"attaching", HARM_TO_FRAMES_IF_MANY, "sample",
     "taken before rbpf could read a new process's stacks: see [attaching]"},
    {"stack_unreadable", HARM_TO_FRAMES_IF_MANY, "stack",
     "in memory that was swapped out or being moved: see [unknown]"},
    {"frame_unreadable", HARM_TO_FRAMES_IF_MANY, "stack",
     "partly in memory that was swapped out or being moved: see [unknown]"},
    {"stack_changing", HARM_TO_FRAMES_IF_MANY, "stack",
     "changing too fast for the innermost calls to be read: see [changing]"},
    {"unseen", HARM_TO_FRAMES_IF_MANY, "sample",
     "of CPU time that threads used between polls, and were never seen at: see [unknown]"},
    {"method_gone", HARM_TO_FRAMES_IF_MANY, "sample",
     "in a method that was gone before rbpf could name it: see [unknown]"},
    {"stack_forgotten", HARM_TO_FRAMES_IF_MANY, "sample",
     "of a stack that rbpf no longer had: see [unknown]"},
    {"native_no_table", HARM_NONE, "native stack",
     "cut at a library whose unwind table rbpf did not have"},
    {"native_no_rule", HARM_NONE, "native stack", "cut at code that has no unwind rule"},
    {"native_unknown_code", HARM_NONE, "native stack",
     "cut at generated code whose caller could not be found"},
    {"native_bad_stack", HARM_NONE, "native stack",
     "cut at unreadable memory or a wrong unwind rule"},
    {"native_too_deep", HARM_NONE, "native stack", "too deep, and cut at the outer end"},
    {"native_symbols_late", HARM_NONE, "native stack",
     "left out because symbols took too long to read"},
};

/* A file may come from a newer rbpf. */
static const struct wording *wording_of(const struct reason *reason)
{
    static const struct wording other = {NULL, HARM_TO_FIGURES, "event",
                                         "counted for another reason"};
    for (size_t i = 0; i < ARRAY_SIZE(wordings); i++)
        if (text_equal(wordings[i].name, reason->name))
            return &wordings[i];
    return &other;
}

char *reason_sentence(const struct reason *reason)
{
    const struct wording *wording = wording_of(reason);
    return xasprintf("%s %s%s %s (%s).", format_count(reason->count).text, wording->thing,
                     reason->count == 1 ? " was" : "s were", wording->fate, reason->name);
}

bool reason_matters(const struct reason *reason, uint64_t samples)
{
    enum harm harm = wording_of(reason)->harm;
    if (harm == HARM_TO_FIGURES_IF_MANY || harm == HARM_TO_FRAMES_IF_MANY)
        return reason->count && (double)reason->count * 100 >= (double)samples * MANY_PERCENT;
    return reason->count && harm != HARM_NONE;
}

bool reason_is_about_frames(const struct reason *reason)
{
    return wording_of(reason)->harm >= HARM_TO_FRAMES;
}
