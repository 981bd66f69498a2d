#include "recorder/recorder.h"

#include <malloc.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "memory/allocations.h"
#include "memory/series.h"
#include "naming/pending.h"
#include "poll/sampler.h"
#include "proc/priority.h"
#include "process/accounts.h"
#include "process/attach.h"
#include "process/description.h"
#include "process/discovery.h"
#include "process/usage.h"
#include "queries/queries.h"
#include "recorder/ceiling.h"
#include "recorder/counts.h"
#include "sampler/bpf.h"
#include "wall/wall.h"

/* The longest time between drains is a hundredth of the recording so far, within these. */
#define MIN_STEP_NS (250 * NS_PER_MS)
#define MAX_STEP_NS NS_PER_S

/* The step while a Ruby is starting, or while the tables wait for symbols. */
#define SHORT_STEP_NS NS_PER_MS
#define MAINTAIN_EVERY_NS NS_PER_S

/* Past this, the stacks that the loader knows are forgotten, and the sampler sends them anew. */
#define MAX_STACK_BYTES (4 << 20)

/* That waits for the samples whose symbols are being read, but no longer than these allow. */
#define MAX_STACK_BYTES_WHILE_WAITING (32 << 20)
#define MAX_SYMBOL_WAIT_NS (10 * NS_PER_S)

struct recorder {
    struct recorder_options options;
    struct profile *profile;
    struct sampler *sampler;
    struct sampler_listener listener;

    struct process_table processes;
    struct examiner examiner;
    struct rule_set *rules;
    struct namer *namer;
    struct pending_samples pending;
    struct sample_sink sink;
    struct usage_meters meters;
    struct memory_series series;
    struct ceiling ceiling;

    /* Each is NULL unless the options ask for it. */
    struct discovery *discovery;
    struct address_spaces *spaces;
    struct wall *wall;
    struct allocations *allocations;
    struct queries *queries;

    uint64_t started_ns;
    uint64_t maintained_ns;
    uint64_t events_lost;   /* as far as they have been made up for */
    uint64_t timer_samples; /* received, and not given to wall mode */
    uint64_t early_samples; /* which the sampler does not count */
    struct totals before;   /* what belongs to earlier profiles */
};

static uint32_t on_recognised(void *context, struct followed_process *process, uint64_t vm_bias)
{
    struct recorder *recorder = context;
    if (!recorder->spaces)
        return 0;
    namer_preload(recorder->namer);
    return address_spaces_add(recorder->spaces, process->pid, process->serial, vm_bias);
}

static void on_adopted(void *context, struct followed_process *process,
                       const struct followed_process *parent, uint64_t time)
{
    struct recorder *recorder = context;
    if (recorder->spaces && parent)
        address_spaces_fork(recorder->spaces, process->pid, process->serial, parent->serial);
    if (recorder->wall)
        wall_add_process(recorder->wall, process, time);
    if (recorder->meters.total)
        usage_open(&recorder->meters, process);
    if (recorder->options.accounts)
        accounts_add_ruby(recorder->options.accounts, process, parent);
    memory_series_add_process(&recorder->series, process);
    if (recorder->allocations)
        allocations_add_process(recorder->allocations, process, parent);
    if (recorder->queries)
        queries_add_process(recorder->queries, process, parent);
}

static void on_ended(void *context, struct followed_process *process, uint64_t time)
{
    struct recorder *recorder = context;
    if (recorder->spaces)
        address_spaces_end(recorder->spaces, process->serial);
    if (recorder->wall)
        wall_end_process(recorder->wall, process, time);
    usage_close(&recorder->meters, process);
    if (recorder->allocations)
        allocations_end_process(recorder->allocations, process);
    memory_series_end_process(&recorder->series, process);
    if (recorder->queries)
        queries_end_process(recorder->queries, process, time);
}

static void on_removed(void *context, struct followed_process *process)
{
    struct recorder *recorder = context;
    if (recorder->spaces)
        address_spaces_remove(recorder->spaces, process->serial);
}

/* Whether it had the key of --when is not known, so it is then left out. */
static void on_early_sample(void *context, struct followed_process *process,
                            const struct early_sample *sample, bool frameless)
{
    struct recorder *recorder = context;
    if (recorder->options.labels.when || recorder->options.mode == MODE_FAULTS)
        return;
    struct named_sample named = namer_name_early(recorder->namer, process, sample, frameless);
    sample_sink_add(&recorder->sink, &named, sample->time, 1, sample->halvings);
    recorder->early_samples += recorder->options.mode != MODE_ALLOC;
}

static void on_early_samples_lost(void *context, uint64_t count)
{
    struct recorder *recorder = context;
    if (mode_is_of_memory(recorder->options.mode))
        return;
    sample_sink_lose(&recorder->sink, REASON_UNKNOWN_PROCESS, count);
    recorder->early_samples += count;
}

static void tell(void *context, const char *text)
{
    const struct recorder *recorder = context;
    recorder->options.tell(recorder->options.context, text);
}

static void take_sample(struct recorder *recorder, struct followed_process *process,
                        const struct sample_record *record, size_t size)
{
    bool is_counted = !record->is_excluded && recorder->options.mode != MODE_ALLOC;
    uint64_t ticks = is_counted ? sample_ticks(record) : 0;
    if (process->state != PROCESS_RUBY) {
        recorder->timer_samples += ticks;
        sample_sink_lose(&recorder->sink, REASON_UNKNOWN_PROCESS, ticks);
        return;
    }
    memory_series_take_sample(&recorder->series, process->serial);
    if (recorder->options.accounts)
        accounts_take_tick(recorder->options.accounts, record);
    struct code_map *map =
        recorder->spaces ? address_spaces_map(recorder->spaces, process->serial) : NULL;
    struct named_sample named;
    bool is_named =
        namer_name(recorder->namer, process, map, record, sample_values(record), &named);
    bool is_accounted =
        recorder->wall && wall_take_sample(recorder->wall, record, named, !is_named);
    recorder->timer_samples += is_accounted ? 0 : ticks;
    if (!is_named)
        pending_samples_add(&recorder->pending, process, map, record, size, &named);
    else if (!is_accounted)
        sample_sink_add_record(&recorder->sink, &named, record);
}

static void apply_mappings_until(const struct recorder *recorder, uint64_t time)
{
    if (recorder->spaces)
        address_spaces_catch_up(recorder->spaces, time);
}

static void take_record(void *context, const struct record_header *record, size_t size)
{
    struct recorder *recorder = context;
    const struct sample_record *sample = (const struct sample_record *)record;
    const struct process_record *event = (const struct process_record *)record;
    switch ((enum record_kind)record->kind) {
    case RECORD_SAMPLE:
    case RECORD_FAULT:
    case RECORD_POLLED:
        apply_mappings_until(recorder, sample->time);
        if (sample->failure == REASON_ATTACHING)
            examiner_take_sample(process_table_find(&recorder->processes, record), sample);
        else
            take_sample(recorder, process_table_find(&recorder->processes, record), sample, size);
        break;
    case RECORD_RUBY_SEGMENT:
        namer_take_segment(recorder->namer, process_table_find(&recorder->processes, record),
                           (const struct segment_record *)record, size);
        break;
    case RECORD_NATIVE_STACK:
        namer_take_native_stack(recorder->namer, (const struct native_stack_record *)record, size);
        break;
    case RECORD_FORK:
    case RECORD_EXEC:
    case RECORD_EXIT:
        apply_mappings_until(recorder, event->time);
        process_table_take_event(&recorder->processes, event);
        break;
    case RECORD_ANY_EXEC:
    case RECORD_MOVE:
        if (recorder->discovery)
            discovery_take_record(recorder->discovery, record);
        break;
    case RECORD_BLOCKED:
    case RECORD_WOKEN:
    case RECORD_RESUMED:
    case RECORD_PEER:
    case RECORD_CHILD_EXEC:
    case RECORD_CHILD_EXIT:
        if (recorder->wall)
            wall_take_record(recorder->wall, record);
        break;
    case RECORD_GC:
        memory_series_take_gc(&recorder->series, (const struct gc_record *)record);
        break;
    case RECORD_REFILL:
    case RECORD_OBJECT:
    case RECORD_ALLOCATED:
        if (recorder->allocations)
            allocations_take_record(recorder->allocations, record);
        if (recorder->options.accounts && record->kind == RECORD_ALLOCATED)
            accounts_take_allocated(recorder->options.accounts,
                                    (const struct allocated_record *)record);
        break;
    case RECORD_SLICE:
        accounts_take_slice(recorder->options.accounts, (const struct slice_record *)record);
        break;
    case RECORD_QUERY:
        if (recorder->queries)
            queries_take_record(recorder->queries, sample);
        break;
    case RECORD_WAKE: /* it has ended the wait, which is all that it is for */
    case RECORD_FIRST_TICK:
        break;
    }
}

static void take_mapping(void *context, pid_t pid, const struct mapping *mapping)
{
    struct recorder *recorder = context;
    if (recorder->queries)
        queries_take_mapping(recorder->queries, pid, mapping);
    if (recorder->discovery)
        discovery_take_mapping(recorder->discovery, pid, mapping);
    if (recorder->spaces)
        address_spaces_take_mapping(recorder->spaces, pid, mapping);
    examiner_take_mapping(&recorder->examiner, pid, mapping);
}

static void take_fork(void *context, pid_t parent, pid_t child)
{
    struct recorder *recorder = context;
    if (recorder->discovery)
        discovery_take_fork(recorder->discovery, parent, child);
}

static uint32_t timer_rate(const struct recorder_options *options)
{
    return mode_is_of_memory(options->mode) ? MEMORY_TIMER_RATE : options->rate;
}

static bool samples_allocations(const struct recorder_options *options)
{
    return options->mode == MODE_ALLOC || options->with_allocations;
}

static bool counts_waits_beside_cpu(const struct recorder_options *options)
{
    return options->accounts && !options->polls && options->mode != MODE_WALL;
}

static void add_memory_metrics(struct profile *profile, const struct recorder_options *options)
{
    struct error no_clash; /* in a profile that has only time */
    uint32_t id;
    for (enum memory_metric metric = 0; metric < MEMORY_METRIC_COUNT; metric++)
        if (samples_allocations(options) ||
            (options->mode == MODE_FAULTS && metric == MEMORY_BYTES))
            profile_metric(profile, memory_metric(metric), &id, &no_clash);
}

/* It begins at `processes.now`. */
static void begin_profile(struct recorder *recorder)
{
    struct profile *profile = recorder->profile;
    uint64_t start = recorder->processes.now;
    recorder->sink =
        (struct sample_sink){profile, NS_PER_S / timer_rate(&recorder->options), .start_ns = start};
    profile->mode = recorder->options.mode ?: MODE_CPU;
    add_memory_metrics(profile, &recorder->options);
    if (recorder->queries)
        queries_begin_profile(recorder->queries);
    if (counts_waits_beside_cpu(&recorder->options))
        profile_add_waits_metric(profile);
    profile->rate = recorder->options.rate;
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - start);
    struct utsname system;
    if (recorder->options.labels.when)
        profile_set_fact(profile, "when", recorder->options.labels.when);
    profile_set_fact(profile, FACT_SAMPLER, recorder->sampler->ops->name);
    if (recorder->options.polls && recorder->options.native)
        profile_note(profile, "the poll sampler records no native or kernel frames");
    if (recorder->options.polls && profile->mode == MODE_WALL)
        profile_note(profile, "the poll sampler counts only long waits, and cannot tell what they "
                              "were for. The time of all waits is there");
    if (uname(&system) == 0) {
        profile_set_fact(profile, "host", system.nodename);
        profile_set_fact(profile, "kernel", system.release);
    }
    ceiling_begin_profile(&recorder->ceiling);
}

static bool start_allocations(struct recorder *recorder, struct error *err)
{
    const struct recorder_options *options = &recorder->options;
    recorder->allocations =
        allocations_create(&recorder->processes, recorder->namer, &recorder->sink,
                           (struct allocation_options){options->allocation_rate,
                                                       options->labels.when, options->accounts},
                           err);
    return recorder->allocations;
}

static bool start(struct recorder *recorder, struct error *err)
{
    const struct recorder_options *options = &recorder->options;
    struct sampler *sampler = recorder->sampler;
    bool counts_queries = options->with_queries && sampler->ops->queries;
    recorder->options.labels.with_drivers = counts_queries;
    recorder->rules = rule_set_create(&options->labels, err);
    if (!recorder->rules)
        return false;
    struct sampler_options sampling = {
        .rate = timer_rate(options),
        .sampled = options->mode == MODE_ALLOC    ? SAMPLED_ALLOCATIONS
                   : options->mode == MODE_FAULTS ? SAMPLED_FAULTS
                                                  : SAMPLED_TIME,
        .fault_rate = options->rate,
        .allocations = samples_allocations(options),
        .queries = counts_queries,
        .follow_children = options->follow_children,
        .rules = &recorder->rules->rules,
        .timed = options->usage,
        .gauge = options->gauge,
        .thread_timers =
            options->attaches && options->mode != MODE_WALL && options->mode != MODE_FAULTS,
        .native = options->native && !options->polls,
        .wall = options->mode == MODE_WALL || counts_waits_beside_cpu(options),
        .slices = counts_waits_beside_cpu(options),
        .whole_host = options->whole_host,
    };
    if (!examiner_init(&recorder->examiner, &recorder->processes, NS_PER_S / sampling.rate,
                       options->btf_path, err) ||
        !sampler_open(sampler, &sampling, err))
        return false;
    recorder->spaces = sampling.native ? address_spaces_create(sampler) : NULL;
    recorder->namer = namer_create(recorder->profile, recorder->rules, recorder->spaces);
    recorder->pending.namer = recorder->namer;
    recorder->pending.code = recorder->spaces ? address_spaces_code(recorder->spaces) : NULL;
    malloc_trim(0); /* libbpf is done with the kernel's BTF */
    raise_own_priority();
    if (counts_queries)
        recorder->queries = queries_create(&recorder->processes, recorder->namer, &recorder->sink,
                                           sampling.allocations);

    ceiling_init(&recorder->ceiling, &recorder->processes, options->max_overhead, sampling.rate);
    recorder->processes.now = recorder->started_ns = recorder->maintained_ns = monotonic_ns();
    begin_profile(recorder);
    if (sampling.allocations && !start_allocations(recorder, err))
        return false;
    if (sampler->ops->timers && !sampler->ops->timers->start(sampler, err))
        return false;
    if (sampling.wall)
        recorder->wall = wall_create(sampler, &recorder->processes, recorder->namer,
                                     &recorder->sink, sampling.rules);
    if (sampling.slices)
        wall_keep_only_waits(recorder->wall);
    return true;
}

struct recorder *recorder_create(const struct recorder_options *options, struct profile *profile,
                                 struct error *err)
{
    struct recorder *recorder = xmalloc(sizeof(*recorder));
    struct sampler *sampler = options->sampler ? options->sampler
                              : options->polls ? poll_sampler_create(&recorder->processes)
                                               : bpf_sampler_create();
    *recorder = (struct recorder){
        .options = *options,
        .profile = profile,
        .sampler = sampler,
        .listener = {recorder, take_record, take_mapping, take_fork},
        .processes = {.profile = profile,
                      .sampler = sampler,
                      .listener = {recorder, on_recognised, on_adopted, on_ended, on_removed,
                                   on_early_sample, on_early_samples_lost, tell}},
        .pending = {.sink = &recorder->sink},
        .meters = {.total = options->usage},
        .series = {.sink = &recorder->sink},
        .before = {.resource_failures = proc_resource_failures()},
    };
    if (start(recorder, err))
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    allocations_destroy(recorder->allocations);
    queries_destroy(recorder->queries);
    sampler_destroy(recorder->sampler);
    memory_series_deinit(&recorder->series);
    wall_destroy(recorder->wall);
    usage_meters_deinit(&recorder->meters);
    pending_samples_deinit(&recorder->pending);
    namer_destroy(recorder->namer);
    rule_set_destroy(recorder->rules);
    address_spaces_destroy(recorder->spaces);
    discovery_destroy(recorder->discovery);
    examiner_deinit(&recorder->examiner);
    process_table_deinit(&recorder->processes);
    free(recorder);
}

/* One turn of the loop, which keeps every id. */
static void take_turn(struct recorder *recorder, uint64_t timeout_ns, const sigset_t *mask)
{
    if (recorder->examiner.expects_start && timeout_ns > SHORT_STEP_NS)
        timeout_ns = SHORT_STEP_NS;
    if (recorder->wall)
        timeout_ns = wall_timeout(recorder->wall, timeout_ns);
    if (recorder->discovery)
        timeout_ns = discovery_timeout(recorder->discovery, timeout_ns);
    if (recorder->allocations)
        timeout_ns = allocations_before_wait(recorder->allocations, timeout_ns);
    sampler_wait(recorder->sampler, timeout_ns, mask);
    if (recorder->allocations)
        allocations_after_wait(recorder->allocations);

    uint64_t now = recorder->processes.now = monotonic_ns();
    if (recorder->wall && recorder->sampler->ops->poll && wall_is_due(recorder->wall))
        recorder->sampler->ops->poll(recorder->sampler);
    sampler_drain(recorder->sampler, &recorder->listener);
    if (recorder->wall)
        wall_step(recorder->wall);
    if (recorder->allocations)
        allocations_step(recorder->allocations);
    usage_step(&recorder->meters);
    if (recorder->discovery)
        discovery_step(recorder->discovery);
    examiner_step(&recorder->examiner);
    pending_samples_step(&recorder->pending);
    if (recorder->spaces && !address_spaces_publish(recorder->spaces, now))
        profile_note(recorder->profile,
                     "some native frames are missing: the unwind tables are full");
}

/* False if samples still wait for symbols, and so need the ids. With `force`, they give that up. */
static bool try_to_release(struct recorder *recorder, bool force)
{
    if (recorder->pending.list.count && !force)
        return false;
    recorder->processes.now = monotonic_ns();
    sampler_resend(recorder->sampler, &recorder->listener);
    if (recorder->pending.list.count && !force)
        return false;
    pending_samples_finish(&recorder->pending, false);
    if (recorder->wall)
        wall_forget(recorder->wall);
    if (recorder->queries)
        queries_flush(recorder->queries);
    namer_forget(recorder->namer);
    recorder->processes.wants_resend = false;
    return true;
}

void recorder_release_tables(struct recorder *recorder)
{
    uint64_t deadline = monotonic_ns() + MAX_SYMBOL_WAIT_NS;
    while (!try_to_release(recorder, monotonic_ns() > deadline))
        take_turn(recorder, SHORT_STEP_NS, NULL);
    if (recorder->allocations)
        allocations_release_tables(recorder->allocations);
}

static void review_timers(struct recorder *recorder, const struct sampler_counters *counters)
{
    bool added;
    struct error err;
    if (!recorder->sampler->ops->timers->review(recorder->sampler, counters, &added, &err))
        profile_note(recorder->profile, "%s", err.message);
    if (added)
        profile_note(recorder->profile,
                     "a CPU came online, and went unsampled for up to two seconds");
}

static void maintain(struct recorder *recorder)
{
    recorder->maintained_ns = recorder->processes.now;
    struct sampler_counters counters = sampler_counters(recorder->sampler);
    if (counters.events_lost != recorder->events_lost) {
        process_table_reconcile(&recorder->processes);
        if (recorder->discovery)
            discovery_take_mapping(recorder->discovery, 0, NULL);
    }
    recorder->events_lost = counters.events_lost;
    process_table_sweep(&recorder->processes);
    memory_series_read(&recorder->series);
    if (recorder->spaces)
        address_spaces_free_unused(recorder->spaces);
    if (recorder->sampler->ops->timers && recorder->sampler->ops->timers->review)
        review_timers(recorder, &counters);
    if (namer_wants_resend(recorder->namer) || recorder->processes.wants_resend)
        try_to_release(recorder, false);
}

/* The windows of allocations follow how busy the target is, which only a drain tells. */
static uint64_t longest_step_ns(const struct recorder *recorder)
{
    uint64_t step_ns = (recorder->processes.now - recorder->started_ns) / 100;
    step_ns = step_ns < MIN_STEP_NS || recorder->allocations ? MIN_STEP_NS : step_ns;
    return ceiling_timeout(&recorder->ceiling, step_ns < MAX_STEP_NS ? step_ns : MAX_STEP_NS);
}

static void follow_rate(const struct recorder *recorder)
{
    uint32_t halvings = recorder->ceiling.overhead.halvings;
    if (recorder->wall)
        wall_lower_rate(recorder->wall, halvings);
    if (recorder->allocations)
        allocations_lower_rate(recorder->allocations, halvings);
}

void recorder_step(struct recorder *recorder, uint64_t timeout_ns, const sigset_t *mask)
{
    uint64_t step_ns = longest_step_ns(recorder);
    take_turn(recorder, timeout_ns < step_ns ? timeout_ns : step_ns, mask);
    if (ceiling_step(&recorder->ceiling))
        follow_rate(recorder);
    if (recorder->processes.now - recorder->maintained_ns >= MAINTAIN_EVERY_NS)
        maintain(recorder);
    size_t bytes = namer_bytes(recorder->namer);
    if (bytes > MAX_STACK_BYTES)
        try_to_release(recorder, bytes > MAX_STACK_BYTES_WHILE_WAITING);
}

bool recorder_set_allocation_detail(struct recorder *recorder, enum allocation_detail detail)
{
    return allocations_set_detail(recorder->allocations, detail);
}

bool recorder_attach(struct recorder *recorder, pid_t pid, struct error *err)
{
    examiner_prepare(&recorder->examiner, pid);
    if (recorder->spaces)
        address_spaces_prepare(recorder->spaces, pid);
    recorder_step(recorder, 0, NULL);
    /* Nothing was sampled while the first process's files were read. */
    if (!recorder->processes.by_serial.count)
        begin_profile(recorder);
    return attach_to_process(&recorder->examiner, pid, recorder->options.follow_children, err) &&
           (recorder->options.mode != MODE_ALLOC || allocations_check(recorder->allocations, err));
}

bool recorder_watch_host(struct recorder *recorder, const char *cgroup, struct error *err)
{
    recorder->discovery = discovery_create(&recorder->examiner, cgroup, err);
    if (recorder->discovery)
        recorder_step(recorder, 0, NULL);
    return recorder->discovery;
}

bool recorder_await_exec(struct recorder *recorder, pid_t pid, struct error *err)
{
    return attach_before_exec(&recorder->processes, pid, err);
}

/*
 * The sampler's own count is ahead by the records on their way, so it serves only where the profile
 * ends: `last` then has it as of the last record. In wall mode, most samples are not the sampler's.
 */
static struct totals update_totals(struct recorder *recorder, const struct sampler_counters *last)
{
    struct totals now = {sampler_counters(recorder->sampler),
                         .resource_failures = proc_resource_failures()};
    if (last)
        now.sampler.ring_full = last->ring_full;
    if (recorder->options.mode == MODE_ALLOC)
        now.taken = allocations_taken(recorder->allocations);
    else if (last && recorder->options.mode != MODE_WALL)
        recorder->timer_samples = last->taken - last->ring_full;
    if (recorder->queries)
        queries_flush(recorder->queries);
    if (recorder->wall)
        wall_flush(recorder->wall);
    if (recorder->options.mode == MODE_WALL)
        now.taken = wall_ticks_taken(recorder->wall);
    now.taken += recorder->timer_samples + recorder->early_samples + now.sampler.ring_full -
                 recorder->pending.list.count;
    count_since(&recorder->sink, &recorder->before, &now);
    recorder->profile->duration_ns = recorder->processes.now - recorder->sink.start_ns;
    return now;
}

void recorder_update_totals(struct recorder *recorder)
{
    update_totals(recorder, NULL);
}

void recorder_next_profile(struct recorder *recorder, struct profile *finished)
{
    recorder_release_tables(recorder);
    if (recorder->allocations)
        allocations_end_profile(recorder->allocations);
    if (recorder->queries)
        queries_end_profile(recorder->queries);
    recorder->before = update_totals(recorder, &recorder->sampler->settled);
    *finished = *recorder->profile;
    profile_init(recorder->profile);
    recorder->profile->generation = finished->generation + 1;
    begin_profile(recorder);
    describe_live_processes(&recorder->processes);
    if (recorder->discovery)
        discovery_repeat_notes(recorder->discovery);
}

void recorder_finish(struct recorder *recorder)
{
    struct sampler *sampler = recorder->sampler;
    const struct sampler_timer_ops *timers = sampler->ops->timers;
    if (timers)
        timers->stop(sampler);
    if (recorder->allocations)
        allocations_stop(recorder->allocations);
    if (recorder->queries)
        queries_stop(recorder->queries);
    recorder->processes.now = monotonic_ns();
    sampler_drain(sampler, &recorder->listener);
    if (recorder->wall)
        wall_finish(recorder->wall);
    examiner_finish(&recorder->examiner);
    usage_finish(&recorder->meters);
    if (recorder->allocations)
        allocations_end_profile(recorder->allocations);
    memory_series_read(&recorder->series);
    pending_samples_finish(&recorder->pending, true);
    if (recorder->queries)
        queries_end_profile(recorder->queries);
    namer_finish(recorder->namer);
    struct sampler_counters last = sampler_counters(sampler);
    update_totals(recorder, &last);
    if (recorder->meters.total) {
        recorder->meters.total->threads = recorder->wall ? wall_thread_count(recorder->wall) : 0;
        recorder->meters.total->bpf_ns =
            timers && timers->run_time_ns ? timers->run_time_ns(sampler) : 0;
    }
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
    const struct process_table *table = &recorder->processes;
    return (struct recorder_status){
        .rubies = table->live_rubies,
        .processes = table->live_processes,
        .has_ended = !recorder->discovery && !table->live_roots && !table->live_rubies &&
                     !recorder->examiner.expects_start,
        .met_ruby = table->met_ruby,
        .profiled_ruby = table->profiled_rubies,
        .refused_ruby = table->refused_ruby,
    };
}

struct recorder_cost recorder_cost(const struct recorder *recorder)
{
    const struct overhead *overhead = &recorder->ceiling.overhead;
    return (struct recorder_cost){overhead->last.sampled_ns, overhead->last.kernel_ns,
                                  overhead->halvings};
}

const struct process_table *recorder_processes(const struct recorder *recorder)
{
    return &recorder->processes;
}
