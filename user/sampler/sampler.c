#include "sampler/sampler.h"

bool sampler_open(struct sampler *sampler, const struct sampler_options *options, struct error *err)
{
    const struct sampler_ops *ops = sampler->ops;
    if (options->native && !ops->native)
        return fail(err, "the %s sampler has no native frames. Use --no-native", ops->name);
    if (options->wall && !ops->task_tables)
        return fail(err, "the %s sampler has no wall mode. Use --mode cpu", ops->name);
    if (options->whole_host && !ops->host)
        return fail(err, "the %s sampler cannot watch a host or a cgroup. Use --pid", ops->name);
    if ((options->allocations && !ops->allocations) ||
        (options->sampled == SAMPLED_FAULTS && !ops->has_faults))
        return fail(err, "the %s sampler samples only time. Use --mode cpu", ops->name);
    if (options->gauge && ops->poll)
        return fail(
            err, "the %s sampler cannot measure the speed of the target's CPU. Leave out --gauge",
            ops->name);
    return ops->open(sampler, options, err);
}

void sampler_destroy(struct sampler *sampler)
{
    vec_deinit(&sampler->deferred);
    sampler->ops->destroy(sampler);
}

void sampler_wait(struct sampler *sampler, uint64_t timeout_ns, const sigset_t *mask)
{
    sampler->ops->wait(sampler, sampler->deferred.count ? 0 : timeout_ns, mask);
}

void sampler_drain(struct sampler *sampler, const struct sampler_listener *listener)
{
    record_queue_deliver(&sampler->deferred, listener->record, listener->context);
    sampler->ops->drain(sampler, listener);
}

struct generation_filter {
    struct sampler *sampler;
    const struct sampler_listener *listener;
};

/*
 * A slow sample of the earlier generation can lie behind the newer records of any number of other
 * CPUs. Those keep their order, and so do the forks, execs and exits among them.
 */
static void filter_record(void *context, const struct record_header *record, size_t size)
{
    const struct generation_filter *filter = context;
    struct sampler *sampler = filter->sampler;
    bool has_ids = record->kind == RECORD_SAMPLE || record->kind == RECORD_RUBY_SEGMENT ||
                   record->kind == RECORD_NATIVE_STACK || record->kind == RECORD_BLOCKED ||
                   record->kind == RECORD_PEER || record->kind == RECORD_REFILL ||
                   record->kind == RECORD_FAULT || record->kind == RECORD_POLLED ||
                   record->kind == RECORD_QUERY;
    if (has_ids ? record->generation == sampler->generation : sampler->deferred.count)
        record_queue_push(&sampler->deferred, record, size);
    else
        filter->listener->record(filter->listener->context, record, size);
}

static void pass_mapping(void *context, pid_t pid, const struct mapping *mapping)
{
    const struct sampler_listener *listener = ((struct generation_filter *)context)->listener;
    listener->mapped(listener->context, pid, mapping);
}

static void pass_fork(void *context, pid_t parent, pid_t child)
{
    const struct sampler_listener *listener = ((struct generation_filter *)context)->listener;
    listener->forked(listener->context, parent, child);
}

void sampler_resend(struct sampler *sampler, const struct sampler_listener *listener)
{
    record_queue_deliver(&sampler->deferred, listener->record, listener->context);
    uint32_t earlier_set = sampler->generation % COUNTER_SETS;
    sampler->ops->set_generation(sampler, ++sampler->generation);
    struct generation_filter filter = {sampler, listener};
    sampler->ops->drain(
        sampler, &(struct sampler_listener){&filter, filter_record, pass_mapping, pass_fork});

    sampler->settled = sampler->carried;
    sampler->carried = sampler->ops->counters(sampler, earlier_set);
    sampler_counters_add(&sampler->settled, &sampler->carried);
}

struct sampler_counters sampler_counters(const struct sampler *sampler)
{
    struct sampler_counters sum = {0};
    for (uint32_t set = 0; set < COUNTER_SETS; set++) {
        struct sampler_counters part = sampler->ops->counters(sampler, set);
        sampler_counters_add(&sum, &part);
    }
    return sum;
}

void sampler_counters_add(struct sampler_counters *sum, const struct sampler_counters *part)
{
    sum->taken += part->taken;
    sum->ring_full += part->ring_full;
    sum->unexamined_lost += part->unexamined_lost;
    sum->events_lost += part->events_lost;
    sum->not_followed += part->not_followed;
    sum->waits_lost += part->waits_lost;
    sum->refills_lost += part->refills_lost;
    sum->throttles += part->throttles;
    sum->gauge_readings += part->gauge_readings;
    sum->gauge_speeds += part->gauge_speeds;
    sum->sampled_ns += part->sampled_ns;
    sum->switches += part->switches;
    sum->interrupts += part->interrupts;
    sum->busy_ns += part->busy_ns;
}
