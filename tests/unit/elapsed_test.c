#include "gate/elapsed.h"

#include "random.h"

#include <criterion/criterion.h>

enum {
    MOMENTS = 60,
    THREADS = 3,
};

static uint64_t below(uint64_t limit, uint64_t *seed)
{
    return (uint64_t)(random_uniform(seed) * (double)limit) % limit;
}

/* The oracle is a table of what each thread did at each moment. */
Test(elapsed, a_run_is_blocked_while_some_thread_waits_and_none_can_run)
{
    uint64_t seed = 17;
    for (int round = 0; round < 500; round++) {
        bool waits[MOMENTS] = {0}, can_run[MOMENTS] = {0};
        stretch_list stretches = {0};
        uint64_t first = MOMENTS, last = 0, blocked = 0;
        for (uint64_t thread = 0; thread < THREADS; thread++) {
            uint64_t at = below(20, &seed), end = 30 + below(20, &seed);
            first = at < first ? at : first;
            for (bool is_first = true; at < end; is_first = false) {
                uint64_t until = at + 1 + below(9, &seed), kind = below(4, &seed);
                /* A thread that waits for a CPU has no sample, so it is not seen at its ends. */
                if (kind || is_first || until >= end)
                    vec_push(&stretches, (struct stretch){thread, at, until, kind >= 2});
                for (; at < until; at++)
                    (kind >= 2 ? waits : can_run)[at] = true;
            }
            last = at > last ? at : last;
        }
        for (size_t at = 0; at < MOMENTS; at++)
            blocked += waits[at] && !can_run[at];
        struct elapsed elapsed = elapsed_of(&stretches);
        cr_assert_eq(elapsed.span_ns, last - first);
        cr_assert_eq(elapsed.blocked_ns, blocked, "round %d", round);
        vec_deinit(&stretches);
    }
}

Test(elapsed, waits_that_stand_for_several_keep_their_whole_length)
{
    struct stretch some[] = {
        {1, 0, 1, false}, {1, 10, 40, true}, {1, 20, 50, true}, {1, 99, 100, false}};
    stretch_list stretches = {some, 4, 4};
    cr_expect_eq(elapsed_of(&stretches).blocked_ns, 60);
}
