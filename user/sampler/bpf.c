#include "sampler/bpf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/map.h"
#include "proc/proc.h"
#include "sampler/breakpoints.h"
#include "sampler/kernel_probes.h"
#include "sampler/perf_event.h"
#include "sampler/query_hooks.h"
#include "sampler/requirements.h"
#include "sampler/ring.h"
#include "sampler/timers.h"
#include "sampler/unwind_maps.h"
#include "task_states.h"

#include "sample.skel.h"

#define FIRST_PID_NAMESPACE 0xeffffffc
#define RESTING_PERIOD_NS (3600 * NS_PER_S)
#define VERIFIER_STATISTICS 4
#define METHOD_SLOTS 65536
#define HOST_METHOD_SLOTS 262144 /* a method takes a slot for each process that runs it */
#define SEEN_SLOTS 16384

/* The ring holds about 100 ms of samples whose stacks are all new and as deep as Rails's. */
#define BYTES_PER_SAMPLE 8192
#define MIN_RING_SIZE (1UL << 20)
#define MAX_RING_SIZE (4UL << 20)
#define QUERY_RING_SIZE (16UL << 20) /* a loop can make 100,000 a second, and each one counts */

struct bpf_sampler {
    struct sampler base;
    struct sampler_options options;
    struct sample_bpf *bpf;
    struct ring ring;
    struct timers timers;
    struct unwind_maps unwind;
    struct query_hooks queries;
    struct sampler_counters *counters;
    struct sampler_task_tables tables;
    bool resting;
    int epoll;
    int timing; /* while this is open, the kernel times BPF programs */
};

static struct bpf_sampler *self(const struct sampler *base)
{
    return (struct bpf_sampler *)base;
}

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
                                                              const char *format, va_list args)
{
    (void)level;
    return vfprintf(stderr, format, args);
}

static uint32_t ring_size_for(uint32_t rate)
{
    uint64_t wanted = (uint64_t)rate / 10 * BYTES_PER_SAMPLE * (uint64_t)libbpf_num_possible_cpus();
    uint32_t size = MIN_RING_SIZE;
    while (size < wanted && size < MAX_RING_SIZE)
        size *= 2;
    return size;
}

static void configure(struct bpf_sampler *sampler, uint32_t pid_namespace)
{
    struct sample_bpf *bpf = sampler->bpf;
    bool queries = sampler->options.queries;
    uint32_t cpus = (uint32_t)libbpf_num_possible_cpus();
    uint32_t ring_size = queries ? QUERY_RING_SIZE : ring_size_for(sampler->options.rate);
    uint32_t method_slots = sampler->options.whole_host ? HOST_METHOD_SLOTS : METHOD_SLOTS;
    bpf->rodata->config = (struct sampler_config){
        .pid_namespace = pid_namespace == FIRST_PID_NAMESPACE ? 0 : pid_namespace,
        .period_ns = (uint32_t)(NS_PER_S / sampler->options.rate),
        .thread_timers = sampler->options.thread_timers,
        .follow_children = sampler->options.follow_children,
        .native = sampler->options.native,
        .extends_pool = sampler->options.native && sampler->options.whole_host,
        .gauge = sampler->options.gauge,
        .method_slot_mask = method_slots - 1,
        .seen_slot_mask = SEEN_SLOTS - 1,
        .wake_threshold = ring_size / 4,
        .wall = sampler->options.wall,
        .slices = sampler->options.slices,
        .loader = (uint32_t)gettid(),
        .has_rules = sampler->options.rules && sampler->options.rules->count,
        .sampled = sampler->options.sampled,
        .allocations = sampler->options.allocations,
        .fault_interval_ns = (uint32_t)(NS_PER_S / (sampler->options.fault_rate ?: 1)),
        .query_scratches = cpus,
    };
    if (sampler->options.rules)
        bpf->bss->context_rules = *sampler->options.rules;
    bpf_program__set_autoload(bpf->progs.on_any_exec, sampler->options.whole_host);
    bpf_program__set_autoload(bpf->progs.on_cgroup_move, sampler->options.whole_host);
    bool wall = sampler->options.wall;
    bpf_program__set_autoload(bpf->progs.on_switch, wall);
    bpf_program__set_autoload(bpf->progs.on_wakeup, wall);
    bool faults = sampler->options.sampled == SAMPLED_FAULTS;
    bpf_program__set_autoload(bpf->progs.on_refill, sampler->options.allocations);
    bpf_program__set_autoload(bpf->progs.on_fault, faults);
    bpf_program__set_autoload(bpf->progs.on_statement, queries);
    bpf_program__set_autoload(bpf->progs.on_system_call, queries);
    bpf_program__set_autoattach(bpf->progs.on_system_call, false);
    sampler->queries =
        (struct query_hooks){bpf->progs.on_system_call, bpf->progs.on_statement,
                             &bpf->bss->query_counters, &bpf->bss->queries_under_way, .warmer = -1};
    /* Each map takes a descriptor. */
    bpf_map__set_autocreate(bpf->maps.sites, wall || faults || queries);
    bpf_map__set_autocreate(bpf->maps.query_slots, queries);
    bpf_map__set_autocreate(bpf->maps.all_sites, faults);
    bpf_map__set_autocreate(bpf->maps.wait_scratches, wall);
    bpf_map__set_autocreate(bpf->maps.known_threads, wall);
    bpf_map__set_autocreate(bpf->maps.known_tids, wall && bpf->rodata->config.pid_namespace);
    bpf_map__set_max_entries(bpf->maps.task_states, wall ? TASK_SLOTS / TASK_SLOTS_PER_PAGE : 1);
    bpf_map__set_max_entries(bpf->maps.ring, ring_size);
    bpf_map__set_max_entries(bpf->maps.methods, method_slots);
    bpf_map__set_max_entries(bpf->maps.seen, SEEN_SLOTS);
    bpf_map__set_max_entries(bpf->maps.scratches, queries ? 2 * cpus : cpus);
    bpf_map__set_max_entries(bpf->maps.counters,
                             COUNTER_SETS * (uint32_t)libbpf_num_possible_cpus());
    bool native = sampler->options.native;
    bpf_map__set_max_entries(bpf->maps.native_scratches,
                             native ? (uint32_t)libbpf_num_possible_cpus() : 1);
    bpf_map__set_max_entries(bpf->maps.native_pool, native ? UNWIND_POOL_WORDS : 1);
    bpf_map__set_autocreate(bpf->maps.pool_extensions, bpf->rodata->config.extends_pool);
}

static bool suggest_polling(const struct bpf_sampler *sampler, struct error *err)
{
    const struct sampler_options *options = &sampler->options;
    return options->sampled == SAMPLED_TIME && !options->allocations &&
           fail_advise(err, "Or use --sampler poll, which needs no BPF");
}

static bool load(struct bpf_sampler *sampler, struct error *err)
{
    uint32_t pid_namespace;
    if (!sampler_requirements_met(err))
        return suggest_polling(sampler, err);
    if (!proc_own_namespace(&pid_namespace, err))
        return false;
    sampler_raise_memory_limit();
    bool debug = getenv("RBPF_DEBUG");
    libbpf_set_print(debug ? print_libbpf : NULL);
    LIBBPF_OPTS(bpf_object_open_opts, opening, .kernel_log_level = debug ? VERIFIER_STATISTICS : 0);
    sampler->bpf = sample_bpf__open_opts(&opening);
    if (!sampler->bpf)
        return fail_errno(err, "cannot open the BPF object");
    configure(sampler, pid_namespace);
    if (sample_bpf__load(sampler->bpf) == 0 && sample_bpf__attach(sampler->bpf) == 0) {
        bpf_program__unload(sampler->bpf->progs.on_cpu_change); /* its link keeps it running */
        return true;
    }
    fail_errno(err, "the kernel refused the BPF programs");
    return sampler_explain_refusal(err) || suggest_polling(sampler, err);
}

static bool open_ring(struct bpf_sampler *sampler, struct error *err)
{
    const struct bpf_map *map = sampler->bpf->maps.ring;
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    sampler->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (sampler->epoll < 0 || epoll_ctl(sampler->epoll, EPOLL_CTL_ADD, bpf_map__fd(map), &event))
        return fail_errno(err, "cannot wait on the ring buffer");
    return ring_open(&sampler->ring, bpf_map__fd(map), bpf_map__max_entries(map), err);
}

static size_t size_of(const struct bpf_map *map)
{
    return (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
}

static void *share(const struct bpf_map *map)
{
    void *table = mmap(NULL, size_of(map), PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    return table == MAP_FAILED ? NULL : table;
}

static bool share_tables(struct bpf_sampler *sampler, struct error *err)
{
    sampler->counters = share(sampler->bpf->maps.counters);
    if (!sampler->counters || !sampler->options.wall)
        return sampler->counters || fail_errno(err, "cannot map BPF's counters");
    sampler->tables = (struct sampler_task_tables){
        .tasks = share(sampler->bpf->maps.task_states),
        .watch = (uint64_t *)&sampler->bpf->bss->watch,
        .methods = share(sampler->bpf->maps.methods),
        .method_slot_mask = sampler->bpf->rodata->config.method_slot_mask,
    };
    return (sampler->tables.tasks && sampler->tables.methods) ||
           fail_errno(err, "cannot map BPF's tables");
}

static bool open_sampler(struct sampler *base, const struct sampler_options *options,
                         struct error *err)
{
    struct bpf_sampler *sampler = self(base);
    sampler->options = *options;
    sampler->timing = options->timed ? bpf_enable_stats(BPF_STATS_RUN_TIME) : -1;
    return load(sampler, err) && open_ring(sampler, err) && share_tables(sampler, err);
}

static void destroy(struct sampler *base)
{
    struct bpf_sampler *sampler = self(base);
    timers_stop(&sampler->timers);
    query_hooks_stop(&sampler->queries);
    ring_close(&sampler->ring);
    cleanup_close(&sampler->epoll);
    cleanup_close(&sampler->timing);
    cleanup_close(&sampler->unwind.extension);
    if (sampler->counters)
        munmap(sampler->counters, size_of(sampler->bpf->maps.counters));
    if (sampler->tables.tasks)
        munmap(sampler->tables.tasks, size_of(sampler->bpf->maps.task_states));
    if (sampler->tables.methods)
        munmap(sampler->tables.methods, size_of(sampler->bpf->maps.methods));
    sample_bpf__destroy(sampler->bpf);
    free(sampler);
}

static bool start(struct sampler *base, struct error *err)
{
    struct bpf_sampler *sampler = self(base);
    struct timer_programs programs = {bpf_program__fd(sampler->bpf->progs.on_timer),
                                      bpf_program__fd(sampler->bpf->progs.on_fault)};
    return timers_start(&sampler->timers, &sampler->options, &sampler->bpf->bss->timer_state,
                        programs, sampler->epoll, err) ||
           ((err->code == EACCES || err->code == EPERM || err->code == ENOSYS) &&
            suggest_polling(sampler, err));
}

static void stop(struct sampler *base)
{
    timers_stop(&self(base)->timers);
}

static int followed_map(const struct sampler *base)
{
    return bpf_map__fd(self(base)->bpf->maps.followed);
}

static int targets_map(const struct sampler *base)
{
    return bpf_map__fd(self(base)->bpf->maps.targets);
}

/* Passes on whether a change to one of those two maps has succeeded. */
static bool changed(struct sampler *base, int result)
{
    __atomic_add_fetch(&self(base)->bpf->bss->processes_epoch, 1, __ATOMIC_SEQ_CST);
    return result == 0;
}

static bool fail_to_add(struct error *err)
{
    return errno == E2BIG ? fail(err, "rbpf follows at most %d processes at once", MAX_PROCESSES)
                          : fail_errno(err, "cannot write to a BPF map");
}

static bool follow(struct sampler *base, pid_t pid, uint64_t serial, struct error *err)
{
    struct followed entry = {.serial = serial, .since_ns = monotonic_ns()};
    timers_move_to_cpus(&self(base)->timers);
    return changed(base, bpf_map_update_elem(followed_map(base), &pid, &entry, BPF_NOEXIST)) ||
           fail_to_add(err);
}

static struct followed followed(const struct sampler *base, pid_t pid)
{
    struct followed entry = {0};
    bpf_map_lookup_elem(followed_map(base), &pid, &entry);
    return entry;
}

/* A fork gets its pid's entry before its target, so the targets are read first. */
static void list(const struct sampler *base, sampler_programs *programs)
{
    struct map without_pid = {0};
    for (uint64_t serial = 0; bpf_map_get_next_key(targets_map(base), &serial, &serial) == 0;)
        map_put_number(&without_pid, serial, true);
    for (pid_t pid = 0; bpf_map_get_next_key(followed_map(base), &pid, &pid) == 0;) {
        struct followed entry = followed(base, pid);
        if (entry.serial)
            vec_push(programs, (struct sampler_program){entry.serial, pid, entry.exited});
        map_remove(&without_pid, entry.serial);
    }
    map_for_each (slot, &without_pid)
        vec_push(programs, (struct sampler_program){.serial = slot->key, .has_ended = true});
    map_deinit(&without_pid);
}

static bool review(struct sampler *base, const struct sampler_counters *counters, bool *added_cpu,
                   struct error *err)
{
    struct timers *timers = &self(base)->timers;
    bool covered = timers_cover_cpus(timers, added_cpu, err);
    if (!timers_review(timers, counters))
        return covered;
    sampler_programs programs = {0};
    pid_list pids = {0};
    list(base, &programs);
    vec_for_each (program, &programs)
        if (!program->has_ended)
            vec_push(&pids, program->pid);
    timers_move_to_threads(timers, &pids);
    vec_deinit(&pids);
    vec_deinit(&programs);
    return covered;
}

static bool set_target(struct sampler *base, uint64_t serial, const struct target *target,
                       struct error *err)
{
    return changed(base, bpf_map_update_elem(targets_map(base), &serial, target, BPF_ANY)) ||
           fail_to_add(err);
}

static void unset_target(struct sampler *base, uint64_t serial)
{
    changed(base, bpf_map_delete_elem(targets_map(base), &serial));
}

static void forget(struct sampler *base, pid_t pid, uint64_t serial)
{
    if (followed(base, pid).serial == serial)
        changed(base, bpf_map_delete_elem(followed_map(base), &pid));
    unset_target(base, serial);
}

static void wait_for_records(struct sampler *base, uint64_t timeout_ns, const sigset_t *mask)
{
    int epoll = self(base)->epoll;
    struct epoll_event events[16];
    /* Before Linux 5.11, epoll counts whole milliseconds, which is too coarse for wall mode. */
    struct timespec timeout = {(time_t)(timeout_ns / NS_PER_S), (long)(timeout_ns % NS_PER_S)};
    if (ppoll(&(struct pollfd){.fd = epoll, .events = POLLIN}, 1, &timeout, mask) > 0)
        epoll_wait(epoll, events, ARRAY_SIZE(events), 0);
}

static void drain(struct sampler *base, const struct sampler_listener *listener)
{
    struct bpf_sampler *sampler = self(base);
    sampler->bpf->bss->names_wait = false;
    sampler->bpf->bss->drained_ns = monotonic_ns();
    ring_begin(&sampler->ring);
    timers_read_events(&sampler->timers, listener);
    size_t size;
    for (const struct record_header *record; (record = ring_peek(&sampler->ring, &size));) {
        if (record->kind == RECORD_FIRST_TICK)
            timers_take_first_tick(&sampler->timers,
                                   (pid_t)((const struct task_record *)record)->tid);
        else
            listener->record(listener->context, record, size);
        ring_advance(&sampler->ring, size);
    }
}

static void set_generation(struct sampler *base, uint16_t generation)
{
    __atomic_store_n(&self(base)->bpf->bss->generation, generation, __ATOMIC_SEQ_CST);
    timers_await_samples(&self(base)->timers);
    query_hooks_await_samples(&self(base)->queries);
}

static struct sampler_counters counters(const struct sampler *base, uint32_t set)
{
    const struct bpf_sampler *sampler = self(base);
    struct sampler_counters sum = {.throttles = set ? 0 : sampler->timers.of_cpus.throttles};
    for (uint32_t i = set; i < bpf_map__max_entries(sampler->bpf->maps.counters); i += COUNTER_SETS)
        sampler_counters_add(&sum, &sampler->counters[i]);
    return sum;
}

static uint64_t run_time_ns(const struct sampler *base)
{
    uint64_t sum = 0;
    struct bpf_program *program;
    bpf_object__for_each_program(program, self(base)->bpf->obj)
    {
        struct bpf_prog_info info = {0};
        uint32_t size = sizeof(info);
        if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0)
            sum += info.run_time_ns;
    }
    return sum;
}

static struct pool_storage unwind_pool(struct sampler *base)
{
    struct bpf_sampler *sampler = self(base);
    const struct sample_bpf *bpf = sampler->bpf;
    sampler->unwind.first = bpf_map__fd(bpf->maps.native_pool);
    sampler->unwind.holder =
        bpf->rodata->config.extends_pool ? bpf_map__fd(bpf->maps.pool_extensions) : -1;
    return unwind_maps_storage(&sampler->unwind);
}

static void set_space(struct sampler *base, uint64_t serial, uint32_t space)
{
    struct target target;
    if (bpf_map_lookup_elem(targets_map(base), &serial, &target) || target.native_space == space)
        return;
    target.native_space = space;
    changed(base, bpf_map_update_elem(targets_map(base), &serial, &target, BPF_EXIST));
}

static bool probe_breakpoints(__attribute__((unused)) struct sampler *base, uint64_t *trap_ns,
                              struct error *err)
{
    return breakpoints_probe(trap_ns, err);
}

static void set_allocator(struct sampler *base, uint64_t serial, const struct allocator *allocator)
{
    struct target target;
    if (bpf_map_lookup_elem(targets_map(base), &serial, &target))
        return;
    target.allocator = *allocator;
    changed(base, bpf_map_update_elem(targets_map(base), &serial, &target, BPF_EXIST));
}

static int open_breakpoint(struct sampler *base, pid_t tid, struct breakpoint_place place)
{
    return breakpoint_open(tid, place, bpf_program__fd(self(base)->bpf->progs.on_refill),
                           self(base)->options.follow_children);
}

static void switch_breakpoint(__attribute__((unused)) struct sampler *base, int fd, bool on)
{
    perf_event_switch(fd, on);
}

static bool start_queries(struct sampler *base, struct error *err)
{
    return query_hooks_start(&self(base)->queries, err);
}

static void stop_queries(struct sampler *base)
{
    query_hooks_stop(&self(base)->queries);
}

static bool probe_for_queries(struct sampler *base, struct error *err)
{
    return probe_breakpoints(base, &(uint64_t){0}, err);
}

static int open_query_breakpoint(struct sampler *base, pid_t tid, uint64_t instruction)
{
    return query_hooks_open_breakpoint(&self(base)->queries, tid, instruction,
                                       self(base)->options.follow_children);
}

static struct query_counters query_counters(const struct sampler *base)
{
    return query_hooks_counters(&self(base)->queries);
}

static struct sampler_task_tables task_tables(struct sampler *base)
{
    return self(base)->tables;
}

static void update_period(struct bpf_sampler *sampler, uint32_t halvings)
{
    uint64_t period_ns = NS_PER_S / sampler->options.rate << halvings;
    timers_set_period(&sampler->timers, sampler->resting ? RESTING_PERIOD_NS : period_ns);
}

/* A tick that comes during the change gets the smaller weight. */
static void lower_rate(struct sampler *base, uint32_t halvings)
{
    struct timer_state *state = &self(base)->bpf->bss->timer_state;
    if (halvings < state->halvings)
        state->halvings = halvings;
    update_period(self(base), halvings);
    state->halvings = halvings;
}

static void rest(struct sampler *base, bool resting)
{
    struct bpf_sampler *sampler = self(base);
    if (resting == sampler->resting)
        return;
    sampler->resting = resting;
    update_period(sampler, sampler->bpf->bss->timer_state.halvings);
}

static void wake_on_exec(struct sampler *base, bool wanted)
{
    self(base)->bpf->bss->wake_on_exec = wanted;
}

static const struct sampler_ops ops = {
    .name = "bpf",
    .open = open_sampler,
    .destroy = destroy,
    .follow = follow,
    .followed = followed,
    .list = list,
    .set_target = set_target,
    .unset_target = unset_target,
    .forget = forget,
    .wait = wait_for_records,
    .drain = drain,
    .set_generation = set_generation,
    .counters = counters,
    .timers = &(const struct sampler_timer_ops){start, stop, review, lower_rate,
                                                timers_measure_interrupt_ns, run_time_ns},
    .native = &(const struct sampler_native_ops){unwind_pool, set_space},
    .task_tables = task_tables,
    .host = &(const struct sampler_host_ops){rest, wake_on_exec},
    .allocations = &(const struct sampler_allocation_ops){probe_breakpoints, set_allocator,
                                                          open_breakpoint, switch_breakpoint},
    .queries = &(const struct sampler_query_ops){start_queries, stop_queries, probe_for_queries,
                                                 open_query_breakpoint, query_counters},
    .has_faults = true,
};

struct sampler *bpf_sampler_create(void)
{
    struct bpf_sampler *sampler = xmalloc(sizeof(*sampler));
    *sampler = (struct bpf_sampler){
        .base.ops = &ops, .epoll = -1, .timing = -1, .unwind.extension = -1, .queries.warmer = -1};
    return &sampler->base;
}
