#include "wall/snapshot_text.h"

#include <string.h>

#include "base/compare.h"
#include "base/text.h"

/* A longer name pushes its own place to the right, rather than all of them. */
#define MAX_NAME_COLUMN 56

struct printer {
    const struct snapshot *snapshot;
    const struct profile *profile;
    FILE *out;
};

/* A thread, or one of its fibers that is not the current one. */
struct entry {
    const struct snapshot_thread *thread;
    const struct snapshot_fiber *fiber; /* NULL for the thread itself */
    size_t place;
    size_t group; /* the place of the first with the same stack */
};

typedef VEC(struct entry) entry_list;

static void print_thread_name(const struct printer *printer, const struct snapshot_thread *thread)
{
    fprintf(printer->out, "%zu", snapshot_thread_index(printer->snapshot, thread) + 1);
    if (!thread->name)
        return;
    fputs(" \"", printer->out);
    text_print(printer->out, profile_text(printer->profile, thread->name));
    fputc('"', printer->out);
}

static void print_fiber_name(const struct printer *printer, const char *before,
                             const struct snapshot_fiber *fiber)
{
    fprintf(printer->out, "%s%zu.%u", before,
            snapshot_thread_index(printer->snapshot, fiber->thread) + 1, fiber->index + 1);
}

/* A thread's only fiber goes by the thread's name. */
static bool has_own_name(const struct snapshot_fiber *fiber)
{
    return fiber->thread->fibers.count > 1;
}

static void print_frames(const struct printer *printer, const id_list *frames)
{
    const struct profile *profile = printer->profile;
    size_t column = 0;
    vec_for_each (id, frames) {
        AUTO_FREE char *name =
            text_printable(profile_text(profile, profile->frames.items[*id].name));
        size_t width = text_width(name);
        column = width > column && width <= MAX_NAME_COLUMN ? width : column;
    }
    for (size_t i = frames->count; i--;) {
        const struct frame *frame = &profile->frames.items[frames->items[i]];
        AUTO_FREE char *name = text_printable(profile_text(profile, frame->name));
        size_t width = text_width(name);
        fprintf(printer->out, "    %s", name);
        if (frame->file) {
            fprintf(printer->out, "%*s", (int)(width < column ? column - width : 0) + 2, "");
            text_print(printer->out, profile_text(profile, frame->file));
            fprintf(printer->out, ":%d", frame->line);
        }
        fputc('\n', printer->out);
    }
}

static void print_context(const struct printer *printer, uint32_t work)
{
    for (enum work_key key = 0; key < WORK_KEY_COUNT; key++) {
        const char *value = profile_label_value(printer->profile, work, work_key_name(key));
        if (!value)
            continue;
        fprintf(printer->out, "  %s: ", work_key_name(key));
        text_print(printer->out, value);
        fputc('\n', printer->out);
    }
}

static void print_holding_thread(const struct printer *printer,
                                 const struct snapshot_thread *holder)
{
    fputs(", waits for a Mutex held by thread ", printer->out);
    print_thread_name(printer, holder);
}

static void print_mutex(const struct printer *printer, const struct snapshot_fiber *fiber)
{
    if (fiber->mutex == MUTEX_HOLDER_ENDED)
        fputs(", waits for a Mutex held by a fiber that has ended", printer->out);
    else if (fiber->mutex == MUTEX_HOLDER_UNKNOWN)
        fputs(", waits for a Mutex held by a fiber that is not listed", printer->out);
    else if (has_own_name(fiber->mutex_holder))
        print_fiber_name(printer, ", waits for a Mutex held by fiber ", fiber->mutex_holder);
    else
        print_holding_thread(printer, fiber->mutex_holder->thread);
}

static void print_thread(const struct printer *printer, const struct snapshot_thread *thread)
{
    const struct snapshot_fiber *current = thread->fibers.count ? thread->fibers.items[0] : NULL;
    fputs("Thread ", printer->out);
    print_thread_name(printer, thread);
    if (thread->tid)
        fprintf(printer->out, ", tid %u", thread->tid);
    if (thread->ractor > 1)
        fprintf(printer->out, ", Ractor %u", thread->ractor);
    if (current && has_own_name(current))
        print_fiber_name(printer, ", in fiber ", current);
    fprintf(printer->out, ": %s%s", state_name(thread->state),
            thread->holds_gvl ? ", holds the GVL" : "");
    if (current && current->mutex)
        print_mutex(printer, current);
    else if (thread->mutex_holder)
        print_holding_thread(printer, thread->mutex_holder);
    fputc('\n', printer->out);
    print_context(printer, thread->stack.work);
}

static void print_fibers(const struct printer *printer, const struct snapshot_fiber *first,
                         const struct snapshot_fiber *last)
{
    print_fiber_name(printer, first == last ? "Fiber " : "Fibers ", first);
    if (first != last)
        print_fiber_name(printer, " to ", last);
    fprintf(printer->out, ": %s", snapshot_fiber_state(first));
    if (first->resumed)
        print_fiber_name(printer, " fiber ", first->resumed);
    if (first->is_deadlocked)
        fputs(", deadlocked", printer->out);
    if (first->mutex)
        print_mutex(printer, first);
    else if (first->is_awaited)
        fputs(", holds a Mutex that is waited for", printer->out);
    if (first->phase == PHASE_CREATED && first->block) {
        fputs(", to begin at ", printer->out);
        text_print(printer->out, profile_text(printer->profile, first->block));
    }
    fputc('\n', printer->out);
    print_context(printer, first->stack.work);
}

/* Whether one line can stand for both. Their stacks are the same. */
static bool follows_alike(const struct snapshot_fiber *a, const struct snapshot_fiber *b)
{
    return a && b && a->thread == b->thread && a->index + 1 == b->index && a->phase == b->phase &&
           a->state == b->state && a->mutex == b->mutex && a->mutex_holder == b->mutex_holder &&
           a->resumed == b->resumed && a->is_awaited == b->is_awaited &&
           a->is_deadlocked == b->is_deadlocked && a->block == b->block &&
           a->stack.work == b->stack.work;
}

static const id_list *frames_of(const struct entry *entry)
{
    return entry->fiber ? &entry->fiber->stack.frames : &entry->thread->stack.frames;
}

static void print_group(const struct printer *printer, const struct entry *entries, size_t count)
{
    fputc('\n', printer->out);
    if (count > 1)
        fprintf(printer->out, "%zu %s %s:\n", count, entries->fiber ? "fibers" : "threads",
                frames_of(entries)->count ? "with the same stack" : "that have not begun");
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && follows_alike(entries[last].fiber, entries[last + 1].fiber))
            last++;
        if (entries[first].fiber)
            print_fibers(printer, entries[first].fiber, entries[last].fiber);
        else
            print_thread(printer, entries[first].thread);
    }
    print_frames(printer, frames_of(entries));
}

static int compare_stacks(const struct entry *a, const struct entry *b)
{
    const id_list *ours = frames_of(a), *theirs = frames_of(b);
    int order =
        compare_numbers(!a->fiber, !b->fiber) ?: compare_numbers(ours->count, theirs->count);
    return order || !ours->count
               ? order
               : memcmp(ours->items, theirs->items, ours->count * sizeof(*ours->items));
}

static int compare_by_stack(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return compare_stacks(a, b) ?: compare_numbers(a->place, b->place);
}

static int compare_by_group(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return compare_numbers(a->group, b->group) ?: compare_numbers(a->place, b->place);
}

static entry_list list_entries(const struct snapshot *snapshot)
{
    entry_list entries = {0};
    vec_for_each (thread, &snapshot->threads)
        vec_push(&entries, (struct entry){.thread = thread, .place = entries.count});
    vec_for_each (thread, &snapshot->threads)
        for (size_t i = 1; i < thread->fibers.count; i++)
            vec_push(&entries, (struct entry){thread, thread->fibers.items[i], entries.count, 0});
    vec_sort(&entries, compare_by_stack);
    vec_for_each (entry, &entries) {
        bool is_first = entry == entries.items || compare_stacks(entry - 1, entry);
        entry->group = is_first ? entry->place : entry[-1].group;
    }
    vec_sort(&entries, compare_by_group);
    return entries;
}

static void print_groups(const struct printer *printer)
{
    entry_list entries = list_entries(printer->snapshot);
    for (size_t first = 0, end = 0; first < entries.count; first = end) {
        while (end < entries.count && entries.items[end].group == entries.items[first].group)
            end++;
        print_group(printer, &entries.items[first], end - first);
    }
    vec_deinit(&entries);
}

static void print_gvl(const struct printer *printer)
{
    bool any = false;
    vec_for_each (thread, &printer->snapshot->threads) {
        if (!thread->holds_gvl)
            continue;
        fputs(any ? ", thread " : "GVL       held by thread ", printer->out);
        print_thread_name(printer, thread);
        any = true;
    }
    fputs(any ? "\n" : "GVL       free\n", printer->out);
}

static void print_deadlocked(const struct printer *printer)
{
    size_t count = 0;
    vec_for_each (thread, &printer->snapshot->threads) {
        if (thread->is_deadlocked) {
            fputs(count++ ? ", thread " : "Deadlock  thread ", printer->out);
            print_thread_name(printer, thread);
        }
        for (size_t i = 1; i < thread->fibers.count; i++)
            if (thread->fibers.items[i]->is_deadlocked)
                print_fiber_name(printer, count++ ? ", fiber " : "Deadlock  fiber ",
                                 thread->fibers.items[i]);
    }
    if (count)
        fputc('\n', printer->out);
}

struct state_count {
    const char *state;
    size_t count;
};

static int compare_counts(const void *left, const void *right)
{
    const struct state_count *a = left, *b = right;
    return compare_numbers(b->count, a->count) ?: strcmp(a->state ?: "", b->state ?: "");
}

static void print_fiber_counts(const struct printer *printer)
{
    struct state_count counts[STATE_COUNT + PHASE_CREATED + 1] = {0};
    size_t total = 0;
    vec_for_each (thread, &printer->snapshot->threads) {
        total += thread->fibers.count;
        vec_for_each (item, &thread->fibers) {
            const struct snapshot_fiber *fiber = *item;
            size_t i = fiber->phase <= PHASE_WAITING ? fiber->state : STATE_COUNT + fiber->phase;
            counts[i] = (struct state_count){snapshot_fiber_state(fiber), counts[i].count + 1};
        }
    }
    qsort(counts, ARRAY_SIZE(counts), sizeof(*counts), compare_counts);
    fprintf(printer->out, "Fibers    %zu", total);
    for (size_t i = 0; i < ARRAY_SIZE(counts) && counts[i].count; i++)
        fprintf(printer->out, "%s %zu %s", i ? "," : ":", counts[i].count, counts[i].state);
    fputc('\n', printer->out);
}

static void print_fiber_hint(const struct printer *printer)
{
    vec_for_each (thread, &printer->snapshot->threads) {
        if (!thread->has_scheduler)
            continue;
        fputs("Fibers    not shown (--fibers), and thread ", printer->out);
        print_thread_name(printer, thread);
        fputs(" has a fiber scheduler\n", printer->out);
        return;
    }
}

void snapshot_write_text(const struct snapshot *snapshot, FILE *out)
{
    const struct printer printer = {snapshot, &snapshot->profile, out};
    fprintf(out, "Process   %d ", snapshot->pid);
    text_print(out, snapshot->title ?: "");
    fputs(", Ruby ", out);
    text_print(out, snapshot->version);
    fprintf(out, "\nThreads   %zu\n", snapshot->threads.count);
    (snapshot->has_fibers ? print_fiber_counts : print_fiber_hint)(&printer);
    print_gvl(&printer);
    print_deadlocked(&printer);
    print_groups(&printer);
}
