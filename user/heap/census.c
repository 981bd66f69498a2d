#include "heap/census.h"

static void holder_deinit(struct holder *holder)
{
    free(holder->path);
    vec_for_each (chain, &holder->chains)
        free(chain->text);
    vec_deinit(&holder->chains);
}

static void holders_deinit(holder_list *holders)
{
    vec_for_each (holder, holders)
        holder_deinit(holder);
    vec_deinit(holders);
}

void census_deinit(struct census *census)
{
    vec_for_each (class, &census->classes) {
        free(class->name);
        holders_deinit(&class->holders);
        holder_deinit(&class->unknown);
    }
    vec_deinit(&census->classes);
    holders_deinit(&census->holders);
    *census = (struct census){0};
}

#define X(id, key, meaning) {key, meaning},
static const struct {
    const char *key;
    const char *meaning;
} gaps[GAP_COUNT] = {CENSUS_GAPS(X)};
#undef X

const char *census_gap_key(enum census_gap gap)
{
    return gaps[gap].key;
}

const char *census_gap_meaning(enum census_gap gap)
{
    return gaps[gap].meaning;
}
