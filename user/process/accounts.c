#include "process/accounts.h"

#include <math.h>

#include "ruby/gc_counts.h"

/*
 * Samples that exceed the slices by more than this mean that a slice is still open, and then they
 * stand. They can fall short by far more: where a tick of one CPU wakes the loader on another, it
 * may be running each time that the tick of that one comes.
 */
#define MAX_SAMPLING_ERROR 0.1
#define MAX_TICKS_OFF 20

/* A value of `ticks` has the selected ones in its upper half, and all in its lower. */
#define ONE_SELECTED (1ULL << 32)

static void account_destroy(struct account *account)
{
    map_deinit(&account->slice_ends);
    free(account);
}

void accounts_deinit(struct accounts *accounts)
{
    map_for_each (slot, &accounts->by_serial)
        account_destroy(slot->pointer);
    map_deinit(&accounts->by_serial);
    map_deinit(&accounts->ticks);
}

static struct account *account_of(struct accounts *accounts, uint64_t serial)
{
    struct account *account = map_get(&accounts->by_serial, serial);
    if (!account) {
        account = xcalloc(1, sizeof(*account));
        account->is_excluded = accounts->has_filter;
        map_put(&accounts->by_serial, serial, account);
    }
    return account;
}

void accounts_add_ruby(struct accounts *accounts, const struct followed_process *process,
                       const struct followed_process *parent)
{
    struct account *account = account_of(accounts, process->serial);
    account->is_ruby = true;
    account->root = process->root;
    if (parent)
        account->is_excluded = account_of(accounts, parent->serial)->is_excluded;
}

/*
 * A slice counts from the end of its thread's last one, as some kernels trace not every switch and
 * the ring can be full. One without a tick is taken to go on as its process last did.
 */
void accounts_take_slice(struct accounts *accounts, const struct slice_record *slice)
{
    struct account *account = account_of(accounts, slice->header.serial);
    uint64_t ticks = map_get_number(&accounts->ticks, slice->tid);
    map_remove(&accounts->ticks, slice->tid);
    uint64_t selected = ticks / ONE_SELECTED, all = ticks % ONE_SELECTED;
    double share = all ? (double)selected / (double)all : !account->is_excluded;
    uint64_t last_end = map_get_number(&account->slice_ends, slice->tid);
    bool is_first = !slice->begin_ns || !last_end || last_end > slice->end_ns;
    uint64_t begin = is_first ? slice->begin_ns : last_end;
    map_put_number(&account->slice_ends, slice->tid, slice->end_ns);
    account->cpu_ns += (uint64_t)(share * (double)(slice->end_ns - begin));
}

void accounts_take_allocated(struct accounts *accounts, const struct allocated_record *record)
{
    if (!accounts->has_filter || record->moment == COUNTED_AT_EXIT)
        return;
    struct account *account = account_of(accounts, record->header.serial);
    uint64_t allocated = allocated_total(&record->allocated);
    account->allocated = allocated > account->allocated ? allocated : account->allocated;
    account->allocated_before = account->allocated_before ?: account->allocated;
}

/* The count of objects comes just before its tick. A VM that has ended has no stack to select. */
void accounts_take_tick(struct accounts *accounts, const struct sample_record *record)
{
    struct account *account = account_of(accounts, record->header.serial);
    account->ticks += record->is_excluded ? 0 : sample_ticks(record) << record->halvings;
    if (!accounts->has_filter)
        return;
    account->is_excluded = record->is_excluded;
    account->objects += record->is_excluded ? 0 : account->allocated - account->allocated_before;
    account->allocated_before = account->allocated;
    uint64_t ticks = map_get_number(&accounts->ticks, record->tid);
    map_put_number(&accounts->ticks, record->tid,
                   ticks + 1 + (record->is_excluded ? 0 : ONE_SELECTED));
}

void accounts_restart(struct accounts *accounts, const struct process_table *table)
{
    struct map kept = {0};
    map_for_each (slot, &accounts->by_serial) {
        struct account *account = slot->pointer;
        account->cpu_ns = account->ticks = account->objects = 0;
        if (map_get(&table->by_serial, slot->key))
            map_put(&kept, slot->key, account);
        else
            account_destroy(account);
    }
    map_deinit(&accounts->by_serial);
    accounts->by_serial = kept;
}

pid_t accounts_root_of(const struct accounts *accounts, const struct process *process)
{
    const struct account *account = map_get(&accounts->by_serial, process->identity);
    return account ? account->root : 0;
}

static double weight_of(const struct profile *profile, uint32_t metric)
{
    double sum = 0;
    vec_for_each (sample, &profile->samples)
        sum += sample->metric == metric ? (double)sample->weight : 0;
    return sum;
}

/* Rounding the running sum keeps the total whole. */
static void scale(struct profile *profile, uint32_t metric, double factor)
{
    double so_far = 0;
    uint64_t given = 0;
    vec_for_each (sample, &profile->samples) {
        if (sample->metric != metric)
            continue;
        so_far += factor * (double)sample->weight;
        sample->weight = (uint64_t)llround(so_far) - given;
        given += sample->weight;
    }
}

static void correct_time(struct profile *profile, uint64_t cpu_ns)
{
    double sampled = weight_of(profile, METRIC_TIME);
    double leeway = MAX_SAMPLING_ERROR * sampled + (double)MAX_TICKS_OFF * NS_PER_S / profile->rate;
    if (cpu_ns && sampled > 0 && sampled - (double)cpu_ns <= leeway)
        scale(profile, METRIC_TIME, (double)cpu_ns / sampled);
}

static void correct_objects(struct profile *profile, uint64_t objects)
{
    uint32_t metric = profile_find_memory_metric(profile, MEMORY_OBJECTS);
    if (!objects || metric == METRIC_TIME || !profile->samples.count)
        return;
    double sampled = weight_of(profile, metric);
    if (sampled > 0) {
        scale(profile, metric, (double)objects / sampled);
        scale(profile, profile_find_memory_metric(profile, MEMORY_BYTES),
              (double)objects / sampled);
        return;
    }
    const struct sample *first = profile->samples.items;
    struct context context = {.process = profile->contexts.items[first->context].process};
    uint32_t marker = profile_marker(profile, MARKER_UNATTRIBUTED, 0);
    profile_add_sample(profile,
                       &(struct sample){.start_ns = first->start_ns,
                                        .weight = objects,
                                        .metric = metric,
                                        .context = profile_context(profile, &context),
                                        .stack = stacks_push(&profile->stacks, 0, marker)});
}

struct account accounts_sum(const struct accounts *accounts, pid_t root)
{
    struct account sum = {0};
    map_for_each (slot, &accounts->by_serial) {
        const struct account *account = slot->pointer;
        if (!account->is_ruby || account->root != root)
            continue;
        sum.cpu_ns += account->cpu_ns;
        sum.ticks += account->ticks;
        sum.objects += account->objects;
    }
    return sum;
}

void accounts_correct(const struct accounts *accounts, pid_t root, struct profile *profile)
{
    struct account sum = accounts_sum(accounts, root);
    correct_time(profile, sum.cpu_ns);
    correct_objects(profile, sum.objects);
}
