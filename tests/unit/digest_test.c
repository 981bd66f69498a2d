#include <criterion/criterion.h>

#include "analysis/digest.h"

#define TICK_NS 10000000

static void add_request(struct profile *profile, const char *endpoint, uint64_t identity,
                        enum thread_state state)
{
    uint32_t work = profile_label(profile, 0, profile_string(profile, "endpoint"),
                                  profile_string(profile, endpoint));
    profile_add_sample(
        profile, &(struct sample){
                     .weight = TICK_NS,
                     .count = 1,
                     .state = state,
                     .context = profile_context(profile, &(struct context){.work = work}),
                     .run = profile_run(profile, &(struct run){.identity = identity, .work = work}),
                 });
}

Test(digest, a_run_that_spans_batches_counts_once)
{
    struct digest digest = {0};
    for (uint64_t batch = 0; batch < 3; batch++) {
        struct profile profile;
        profile_init(&profile);
        add_request(&profile, "Long#run", 1, STATE_IO);
        add_request(&profile, "Long#run", 1, STATE_RUNNING);
        add_request(&profile, "Short#run", 2 + batch, STATE_GVL_WAIT);
        digest_add(&digest, &profile);
        profile_deinit(&profile);
    }
    digest_rank(&digest);

    const struct digest_entry *entries = digest.work[WORK_ENDPOINT].entries.items;
    cr_assert_eq(digest.work[WORK_ENDPOINT].entries.count, 2);
    cr_assert_str_eq(entries[0].name, "Long#run");
    cr_assert_eq(entries[0].runs, 1);
    cr_assert_eq(entries[0].shares[SHARE_WAIT], 3 * TICK_NS);
    cr_assert_eq(entries[1].runs, 3);
    cr_assert_eq(digest.state_ns[STATE_GVL_WAIT], 3 * TICK_NS);
    digest_deinit(&digest);
}

Test(digest, names_beyond_the_limit_keep_their_time)
{
    struct profile profile;
    profile_init(&profile);
    for (uint64_t i = 1; i <= DIGEST_MAX_ENTRIES + 5; i++) {
        AUTO_FREE char *name = xasprintf("C%u#show", (unsigned)i);
        add_request(&profile, name, i, STATE_RUNNING);
    }
    struct digest digest = {0};
    digest_add(&digest, &profile);
    digest_rank(&digest);

    const struct digest_entry *other = digest.work[WORK_ENDPOINT].entries.items;
    cr_assert_str_eq(other->name, DIGEST_OTHER);
    cr_assert_eq(other->runs, 5);
    cr_assert_eq(other->total_ns, 5 * TICK_NS);
    digest_deinit(&digest);
    profile_deinit(&profile);
}
