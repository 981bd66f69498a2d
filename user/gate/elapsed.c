#include "gate/elapsed.h"

#include "base/compare.h"
#include "hash.h"

void stretches_add(stretch_list *stretches, const struct profile *profile,
                   const struct sample *sample, bool is_wait)
{
    const struct context *context = &profile->contexts.items[sample->context];
    /* A task with no Ruby thread, as at a process's start and end, tells nothing of its waits. */
    uint64_t alone = context->thread == context->tid ? stretches->count + 1 : 0;
    uint64_t thread = hash_mix(hash_pair(alone, context->process), context->thread);
    vec_push(stretches, (struct stretch){thread, sample->start_ns,
                                         sample->start_ns + sample->weight, is_wait});
}

static int by_start(const void *a, const void *b)
{
    return compare_numbers(((const struct stretch *)a)->start_ns,
                           ((const struct stretch *)b)->start_ns);
}

static int by_thread(const void *a, const void *b)
{
    const struct stretch *one = a, *other = b;
    return compare_numbers(one->thread, other->thread) ?: by_start(a, b);
}

static uint64_t later(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

/*
 * Adds the parts of one thread's life that lie between its waits. A wait that stands for several
 * has the length of them all, and pushes the next along. Returns where the next thread begins.
 */
static struct stretch *add_runnable(stretch_list *runnable, struct stretch *first,
                                    const struct stretch *end)
{
    uint64_t since = first->start_ns, last = since;
    struct stretch *next = first;
    for (; next < end && next->thread == first->thread; next++) {
        last = later(last, next->end_ns);
        if (!next->is_wait)
            continue;
        if (next->start_ns > since)
            vec_push(runnable, (struct stretch){.start_ns = since, .end_ns = next->start_ns});
        uint64_t length_ns = next->end_ns - next->start_ns;
        next->start_ns = later(since, next->start_ns);
        since = next->end_ns = next->start_ns + length_ns;
    }
    if (last > since)
        vec_push(runnable, (struct stretch){.start_ns = since, .end_ns = last});
    return next;
}

static uint64_t length_of_union(stretch_list *stretches)
{
    uint64_t length = 0, covered_ns = 0;
    vec_sort(stretches, by_start);
    vec_for_each (stretch, stretches) {
        length += later(stretch->end_ns, covered_ns) - later(stretch->start_ns, covered_ns);
        covered_ns = later(covered_ns, stretch->end_ns);
    }
    return length;
}

struct elapsed elapsed_of(stretch_list *stretches)
{
    if (!stretches->count)
        return (struct elapsed){0};
    uint64_t start_ns = UINT64_MAX, end_ns = 0;
    vec_for_each (stretch, stretches) {
        start_ns = stretch->start_ns < start_ns ? stretch->start_ns : start_ns;
        end_ns = later(end_ns, stretch->end_ns);
    }
    stretch_list runnable = {0};
    vec_sort(stretches, by_thread);
    const struct stretch *end = stretches->items + stretches->count;
    for (struct stretch *next = stretches->items; next < end;)
        next = add_runnable(&runnable, next, end);
    uint64_t runnable_ns = length_of_union(&runnable);
    vec_for_each (stretch, stretches)
        if (stretch->is_wait)
            vec_push(&runnable, *stretch);
    uint64_t alive_ns = length_of_union(&runnable);
    vec_deinit(&runnable);
    return (struct elapsed){end_ns - start_ns, alive_ns - runnable_ns};
}
