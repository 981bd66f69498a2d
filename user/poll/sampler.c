#include "poll/sampler.h"

#include <poll.h>

#include "base/clock.h"
#include "poll/cpu.h"
#include "poll/lifecycle.h"
#include "poll/states.h"
#include "process/memory.h"
#include "task_states.h"

#define METHOD_SLOTS 65536

/* Of a process that has not run for so long, only the clock is read. */
#define IDLE_NS (10 * NS_PER_S)

/* How often new processes are looked for, if no tick comes sooner. */
#define LIFECYCLE_NS (20 * NS_PER_MS)
#define RESTING_NS (100 * NS_PER_MS)

struct poll_sampler {
    struct sampler base;
    struct process_table *processes;
    struct polling polling;
    struct lifecycle lifecycle;
    struct map polled; /* by serial */
    struct id_slot *methods;
    uint64_t rate_period_ns;
    uint64_t period_start_ns; /* of the period in which the next tick lies */
    uint64_t tick_ns;
    bool is_started;
    bool is_resting;
    bool has_deferred_tick;
};

static struct poll_sampler *self(const struct sampler *base)
{
    return (struct poll_sampler *)base;
}

static bool is_wall_mode(const struct poll_sampler *sampler)
{
    return sampler->polling.task_states;
}

static void take_segment(void *context, const struct segment_record *record, size_t size)
{
    struct poll_sampler *sampler = context;
    record_queue_push(&sampler->polling.records, record, size);
}

static void end_program(void *context, uint64_t serial)
{
    struct poll_sampler *sampler = context;
    struct polled_process *process = map_remove(&sampler->polled, serial);
    sampler->polling.is_urgent = true;
    if (process && process->is_ruby && !is_wall_mode(sampler))
        cpu_end_program(process);
    polled_process_destroy(process);
}

static bool open_sampler(struct sampler *base, const struct sampler_options *options,
                         struct error *err)
{
    struct poll_sampler *sampler = self(base);
    uint32_t namespace;
    if (!proc_own_namespace(&namespace, err))
        return false;
    sampler->methods = xcalloc(METHOD_SLOTS, sizeof(*sampler->methods));
    sampler->polling.observer = ruby_observer_create(&(struct ruby_observer_options){
        options->rules, sampler->methods, METHOD_SLOTS - 1, .stacks_move = true,
        .segment = take_segment, .context = sampler});
    sampler->polling.task_states = options->wall ? xcalloc(TASK_SLOTS, 1) : NULL;
    sampler->polling.period_ns = sampler->rate_period_ns = NS_PER_S / options->rate;
    sampler->lifecycle = (struct lifecycle){&sampler->polling.records, options->follow_children,
                                            options->whole_host, end_program, .context = sampler};
    lifecycle_open(&sampler->lifecycle);
    return true;
}

static void destroy(struct sampler *base)
{
    struct poll_sampler *sampler = self(base);
    map_for_each (slot, &sampler->polled)
        polled_process_destroy(slot->pointer);
    map_deinit(&sampler->polled);
    if (sampler->lifecycle.records)
        lifecycle_deinit(&sampler->lifecycle);
    ruby_observer_destroy(sampler->polling.observer);
    vec_deinit(&sampler->polling.records);
    free(sampler->polling.task_states);
    free(sampler->methods);
    free(sampler);
}

static bool follow(struct sampler *base, pid_t pid, uint64_t serial, struct error *err)
{
    return lifecycle_follow(&self(base)->lifecycle, pid, serial, err);
}

static struct followed followed(const struct sampler *base, pid_t pid)
{
    struct lifecycle *lifecycle = &self(base)->lifecycle;
    lifecycle_check(lifecycle, pid, false);
    const struct watched_process *process = map_get(&lifecycle->by_pid, (uint64_t)pid);
    return process && process->serial
               ? (struct followed){.serial = process->serial, .exited = process->has_exited}
               : (struct followed){0};
}

static void list(const struct sampler *base, sampler_programs *programs)
{
    map_for_each (slot, &self(base)->lifecycle.by_pid) {
        const struct watched_process *process = slot->pointer;
        if (process->serial)
            vec_push(programs,
                     (struct sampler_program){process->serial, process->pid, process->has_exited});
    }
}

/* NULL unless its pid still runs that program. */
static struct watched_process *find_watched(const struct poll_sampler *sampler, uint64_t serial)
{
    const struct followed_process *process = map_get(&sampler->processes->by_serial, serial);
    struct watched_process *watched =
        process ? map_get(&sampler->lifecycle.by_pid, (uint64_t)process->pid) : NULL;
    return watched && watched->serial == serial && !watched->has_exited ? watched : NULL;
}

static bool set_target(struct sampler *base, uint64_t serial, const struct target *target,
                       struct error *err)
{
    if (target->is_ruby && !target->vm.gvl_owner)
        return fail(err, "a Ruby's thread states fail the self-check, and polling needs them");
    if (target->is_ruby && target->vm.zjit.jit_return)
        return fail(err, "this rbpf cannot poll Ruby 4.1. Leave out --sampler poll");
    struct watched_process *watched = find_watched(self(base), serial);
    if (watched) {
        watched->has_target = true;
        watched->is_ruby = target->is_ruby;
    }
    return true;
}

static void unset_target(struct sampler *base, uint64_t serial)
{
    struct watched_process *watched = find_watched(self(base), serial);
    if (watched)
        watched->has_target = watched->is_ruby = false;
}

static void forget(struct sampler *base, pid_t pid, uint64_t serial)
{
    end_program(base, serial);
    lifecycle_forget(&self(base)->lifecycle, pid, serial);
}

/* False if its VM cannot be read. */
static bool poll_ruby(struct poll_sampler *sampler, struct polled_process *process,
                      struct followed_process *followed)
{
    uint64_t now = sampler->polling.now, cpu_ns = process->cpu_ns;
    if (now - process->active_ns > IDLE_NS &&
        current_system->process_cpu_ns(followed->pid) == cpu_ns)
        return true;
    uint64_t serial = followed->serial;
    const struct ruby ruby = followed_ruby(followed);
    /* Opening its memory may have shown that it has ended. */
    if (!map_get(&sampler->polled, serial))
        return true;
    if (!polled_threads_update(&process->threads, &ruby, now))
        return false;
    polled_process_read_clock(process);
    if (!process->is_ruby && !followed->parent && !followed->was_running)
        polled_process_send_early(process);
    process->is_ruby = true;
    if (is_wall_mode(sampler))
        states_poll(process, &ruby);
    else
        cpu_poll(process, &ruby);
    return true;
}

static bool has_lost_memory(struct followed_process *followed)
{
    const struct ruby ruby = followed_ruby(followed);
    uint64_t word;
    return followed->memory_state == MEMORY_OPEN &&
           !memory_read(ruby.memory, ruby.vm->variable, &word, sizeof(word));
}

static void poll_process(struct poll_sampler *sampler, struct followed_process *followed)
{
    struct watched_process *watched = find_watched(sampler, followed->serial);
    struct polled_process *process = map_get(&sampler->polled, followed->serial);
    if (!watched || (followed->state != PROCESS_RUBY && followed->state != PROCESS_EXAMINING)) {
        if (process)
            end_program(sampler, followed->serial);
        if (watched)
            watched->first_cpu_ns = UINT64_MAX;
        return;
    }
    if (!process) {
        bool is_late = watched->first_cpu_ns == UINT64_MAX || followed->was_running;
        process = polled_process_create(&sampler->polling, followed->pid, followed->serial,
                                        is_late ? current_system->process_cpu_ns(followed->pid)
                                                : watched->first_cpu_ns);
        map_put(&sampler->polled, followed->serial, process);
    }
    if (followed->state == PROCESS_EXAMINING) {
        polled_process_read_clock(process);
        polled_process_send_early(process);
    } else if (!poll_ruby(sampler, process, followed)) {
        lifecycle_check(&sampler->lifecycle, followed->pid, has_lost_memory(followed));
    }
}

static void poll_all(struct sampler *base)
{
    struct poll_sampler *sampler = self(base);
    sampler->polling.now = monotonic_ns();
    map_for_each (slot, &sampler->processes->by_serial)
        if (sampler->is_started)
            poll_process(sampler, slot->pointer);
}

/* Each tick has a random place in its period, so that no workload keeps in step with them. */
static void schedule_tick(struct poll_sampler *sampler, uint64_t now)
{
    uint64_t period_ns = sampler->polling.period_ns;
    sampler->period_start_ns += period_ns;
    if (sampler->period_start_ns + period_ns < now)
        sampler->period_start_ns = now;
    sampler->tick_ns = sampler->period_start_ns + hash_mix(0, now) % period_ns;
}

static bool sleep_until(uint64_t due_ns, const sigset_t *mask)
{
    uint64_t ns = shorten_timeout(UINT64_MAX, due_ns);
    return ppoll(NULL, 0, &(struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)},
                 mask) == 0;
}

static bool has_news(struct poll_sampler *sampler, uint64_t now)
{
    size_t records = sampler->polling.records.count;
    lifecycle_step(&sampler->lifecycle, now);
    return sampler->has_deferred_tick =
               sampler->lifecycle.mapped.count || records != sampler->polling.records.count;
}

/* In wall mode the recorder says when to poll, but only once it has a Ruby. */
static void wait_for_records(struct sampler *base, uint64_t timeout_ns, const sigset_t *mask)
{
    struct poll_sampler *sampler = self(base);
    uint64_t now = monotonic_ns(), end_ns = now + (sampler->polling.is_urgent ? 0 : timeout_ns);
    bool has_ticks =
        !sampler->is_resting && !(is_wall_mode(sampler) && sampler->processes->live_rubies);
    for (bool goes_on = true; goes_on;) {
        uint64_t due_ns = now + (sampler->is_resting ? RESTING_NS : LIFECYCLE_NS);
        due_ns = has_ticks && sampler->tick_ns < due_ns ? sampler->tick_ns : due_ns;
        bool is_overdue = sampler->has_deferred_tick && has_ticks && now >= sampler->tick_ns;
        sampler->has_deferred_tick = false;
        goes_on = sleep_until(due_ns < end_ns ? due_ns : end_ns, mask);
        now = monotonic_ns();
        /* A tick waits for the recorder to hear of new processes, so that they are in it. */
        if (!is_overdue && has_news(sampler, now))
            return;
        if (has_ticks && now >= sampler->tick_ns) {
            poll_all(base);
            schedule_tick(sampler, now);
        }
        goes_on &= now < end_ns && !sampler->polling.is_urgent;
    }
}

static void drain(struct sampler *base, const struct sampler_listener *listener)
{
    struct poll_sampler *sampler = self(base);
    lifecycle_deliver_mappings(&sampler->lifecycle, listener);
    /* The listener may have a process looked at, which adds records. */
    while (sampler->polling.records.count) {
        record_queue records = sampler->polling.records;
        sampler->polling.records = (record_queue){0};
        record_queue_deliver(&records, listener->record, listener->context);
    }
    sampler->polling.is_urgent = false;
}

static void end_windows(struct poll_sampler *sampler, bool is_last)
{
    lifecycle_catch_up(&sampler->lifecycle);
    sampler->polling.now = monotonic_ns();
    map_for_each (slot, &sampler->polled) {
        struct polled_process *process = slot->pointer;
        if (!process->is_ruby || is_wall_mode(sampler))
            continue;
        polled_process_read_clock(process);
        cpu_end_window(process, is_last);
    }
}

static void set_generation(struct sampler *base, uint16_t generation)
{
    end_windows(self(base), false);
    self(base)->polling.generation = generation;
}

static struct sampler_counters counters(const struct sampler *base, uint32_t set)
{
    struct sampler_counters counted = self(base)->polling.counters[set];
    counted.not_followed = set ? 0 : self(base)->lifecycle.not_followed;
    return counted;
}

static bool start(struct sampler *base, __attribute__((unused)) struct error *err)
{
    self(base)->is_started = true;
    return true;
}

static void stop(struct sampler *base)
{
    end_windows(self(base), true);
    self(base)->is_started = false;
}

static void lower_rate(struct sampler *base, uint32_t halvings)
{
    struct poll_sampler *sampler = self(base);
    end_windows(sampler, false);
    sampler->polling.halvings = halvings;
    sampler->polling.period_ns = sampler->rate_period_ns << halvings;
}

static struct sampler_task_tables task_tables(struct sampler *base)
{
    return (struct sampler_task_tables){.tasks = self(base)->polling.task_states,
                                        .methods = self(base)->methods,
                                        .method_slot_mask = METHOD_SLOTS - 1};
}

static void rest(struct sampler *base, bool resting)
{
    self(base)->is_resting = resting;
}

struct sampler *poll_sampler_create(struct process_table *processes)
{
    static const struct sampler_timer_ops timers = {start, stop, .lower_rate = lower_rate};
    static const struct sampler_host_ops host = {.rest = rest};
    static const struct sampler_ops ops = {
        .name = "poll",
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
        .poll = poll_all,
        .timers = &timers,
        .task_tables = task_tables,
        .host = &host,
    };
    struct poll_sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->base.ops = &ops;
    sampler->processes = processes;
    return &sampler->base;
}
