#include "gate/contexts.h"

#include <string.h>

#include "analysis/work.h"
#include "profile/foreign_facts.h"

/* A test with fewer samples may be missing from the other side by chance. */
#define MIN_SAMPLES_OF_MISSING_TEST 8

static uint64_t hash_of(const char *text, size_t length)
{
    return hash_bytes(0, text, length);
}

/* The length of the path in "spec/a_spec.rb:12"; zero for a test that has a name. */
static size_t path_length(const char *test)
{
    const char *colon = test ? strrchr(test, ':') : NULL;
    return colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")] ? (size_t)(colon - test)
                                                                            : 0;
}

static struct map count_samples_of_tests(const struct view *view)
{
    struct map samples = {0};
    vec_for_each (row, &view->rows) {
        const char *test = work_value(view->profile, row->context, WORK_TEST);
        if (!path_length(test) || !row->amount.count)
            continue;
        uint64_t key = hash_of(test, strlen(test));
        map_put_number(&samples, key, map_get_number(&samples, key) + row->amount.count);
    }
    return samples;
}

/* Beside such a file every endpoint would seem new, or gone. */
static bool cannot_tell_work(const struct profile *profile)
{
    vec_for_each (context, &profile->contexts)
        if (context->work)
            return false;
    return profile_fact(profile, FACT_IMPORTED) || (profile->untimed && !profile_sampler(profile));
}

void contexts_init(struct contexts *contexts, const struct view *base, const struct view *head)
{
    *contexts = (struct contexts){.is_one_sided = cannot_tell_work(base->profile) ||
                                                  cannot_tell_work(head->profile)};
    vec_push(&contexts->all, (struct named_context){0});
    const struct view *views[] = {base, head};
    struct map samples[] = {count_samples_of_tests(base), count_samples_of_tests(head)};
    for (enum side side = BASE; side < SIDE_COUNT; side++) {
        vec_for_each (row, &views[side]->rows) {
            const char *test = work_value(views[side]->profile, row->context, WORK_TEST);
            if (!path_length(test))
                continue;
            uint64_t key = hash_of(test, strlen(test));
            if (map_get_number(&samples[side], key) >= MIN_SAMPLES_OF_MISSING_TEST &&
                !map_get_number(&samples[side == BASE ? HEAD : BASE], key))
                map_put_number(&contexts->edited_files, hash_of(test, path_length(test)), true);
        }
    }
    map_deinit(&samples[BASE]);
    map_deinit(&samples[HEAD]);
}

void contexts_deinit(struct contexts *contexts)
{
    vec_for_each (context, &contexts->all)
        free(context->name);
    vec_deinit(&contexts->all);
    map_deinit(&contexts->index);
    map_deinit(&contexts->edited_files);
}

uint32_t contexts_find(struct contexts *contexts, const struct view *view, const struct row *row,
                       enum work_key key)
{
    const char *name = work_value(view->profile, row->context, key);
    if (!name || contexts->is_one_sided)
        return 0;
    size_t length = key == WORK_TEST ? path_length(name) : 0;
    if (!length || !map_get_number(&contexts->edited_files, hash_of(name, length)))
        length = strlen(name);
    uint64_t hash = hash_bytes(key, name, length);
    if (!map_get_number(&contexts->index, hash)) {
        map_put_number(&contexts->index, hash, contexts->all.count);
        vec_push(&contexts->all, (struct named_context){key, xstrndup(name, length)});
    }
    return (uint32_t)map_get_number(&contexts->index, hash);
}
