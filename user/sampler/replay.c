#include "sampler/replay.h"

#include <errno.h>

#include "base/clock.h"
#include "base/map.h"
#include "sampler/record_queue.h"

#define START_NS (1000 * NS_PER_S)
#define UNIX_OFFSET_NS (1700000000 * NS_PER_S)
#define METHOD_SLOTS 4096

struct replayed_mapping {
    pid_t pid;
    uint64_t time;
    char *path;
};

struct replay {
    struct sampler base;
    struct sampler_options options;
    struct system system;
    const struct system *real_system;
    uint64_t now;

    struct map followed; /* by pid */
    struct map targets;  /* by serial */
    struct sampler_counters counters[COUNTER_SETS];
    record_queue ring;
    VEC(struct replayed_mapping) mappings;
    bool is_full;
    bool is_urgent;
    void (*on_new_generation)(void *context);
    void *context;

    struct map waiters; /* by tid: the pid */
    uint64_t watch;
    uint8_t tasks[TASK_SLOTS];
    struct id_slot methods[METHOD_SLOTS];
    uint64_t pool[UNWIND_POOL_WORDS];
};

/* The clocks are asked without saying by whom. */
static struct replay *current;

static struct replay *self(const struct sampler *base)
{
    return (struct replay *)base;
}

static uint64_t read_clock(clockid_t clock)
{
    return current->now + (clock == CLOCK_REALTIME ? UNIX_OFFSET_NS : 0);
}

/* Every process is taken to have run. */
static uint64_t read_process_clock(__attribute__((unused)) pid_t pid)
{
    return current->now;
}

static void sleep_for(uint64_t ns)
{
    current->now += ns;
}

static bool open_sampler(struct sampler *base, const struct sampler_options *options,
                         __attribute__((unused)) struct error *err)
{
    self(base)->options = *options;
    return true;
}

static void drop_mappings(struct replay *replay)
{
    vec_for_each (mapping, &replay->mappings)
        free(mapping->path);
    vec_deinit(&replay->mappings);
}

static void destroy(struct sampler *base)
{
    struct replay *replay = self(base);
    current_system = replay->real_system;
    map_deinit_and_free(&replay->followed);
    map_deinit_and_free(&replay->targets);
    map_deinit(&replay->waiters);
    vec_deinit(&replay->ring);
    drop_mappings(replay);
    free(replay);
}

static void put_copy(struct map *map, uint64_t key, const void *value, size_t size)
{
    void *copy = memcpy(xmalloc(size), value, size);
    free(map_remove(map, key));
    map_put(map, key, copy);
}

static bool follow(struct sampler *base, pid_t pid, uint64_t serial, struct error *err)
{
    struct replay *replay = self(base);
    errno = EEXIST;
    if (map_get(&replay->followed, (uint64_t)pid))
        return fail_errno(err, "cannot follow process %d", pid);
    put_copy(&replay->followed, (uint64_t)pid,
             &(struct followed){.serial = serial, .since_ns = replay->now},
             sizeof(struct followed));
    return true;
}

static struct followed followed(const struct sampler *base, pid_t pid)
{
    const struct followed *entry = map_get(&self(base)->followed, (uint64_t)pid);
    return entry ? *entry : (struct followed){0};
}

static void list(const struct sampler *base, sampler_programs *programs)
{
    map_for_each (slot, &self(base)->followed) {
        const struct followed *entry = slot->pointer;
        vec_push(programs,
                 (struct sampler_program){entry->serial, (pid_t)slot->key, entry->exited});
    }
}

static bool set_target(struct sampler *base, uint64_t serial, const struct target *target,
                       __attribute__((unused)) struct error *err)
{
    put_copy(&self(base)->targets, serial, target, sizeof(*target));
    return true;
}

static void unset_target(struct sampler *base, uint64_t serial)
{
    free(map_remove(&self(base)->targets, serial));
}

static void forget(struct sampler *base, pid_t pid, uint64_t serial)
{
    if (followed(base, pid).serial == serial)
        free(map_remove(&self(base)->followed, (uint64_t)pid));
    unset_target(base, serial);
}

static void wait_for_records(struct sampler *base, uint64_t timeout_ns,
                             __attribute__((unused)) const sigset_t *mask)
{
    self(base)->now += self(base)->is_urgent ? 0 : timeout_ns;
}

static void drain(struct sampler *base, const struct sampler_listener *listener)
{
    struct replay *replay = self(base);
    replay->is_urgent = false;
    vec_for_each (each, &replay->mappings)
        listener->mapped(listener->context, each->pid,
                         each->path
                             ? &(struct mapping){.inode = 1, .time = each->time, .path = each->path}
                             : NULL);
    drop_mappings(replay);
    record_queue_deliver(&replay->ring, listener->record, listener->context);
}

static void set_generation(struct sampler *base, __attribute__((unused)) uint16_t generation)
{
    struct replay *replay = self(base);
    if (replay->on_new_generation)
        replay->on_new_generation(replay->context);
}

static struct sampler_counters counters(const struct sampler *base, uint32_t set)
{
    return self(base)->counters[set];
}

static bool write_pool(void *context, uint32_t first, const uint64_t *words, uint32_t count)
{
    memcpy(&self(context)->pool[first], words, count * sizeof(*words));
    return true;
}

static struct pool_storage unwind_pool(struct sampler *base)
{
    return (struct pool_storage){UNWIND_POOL_WORDS, write_pool, base};
}

static void set_space(struct sampler *base, uint64_t serial, uint32_t space)
{
    struct target *target = map_get(&self(base)->targets, serial);
    if (target)
        target->native_space = space;
}

static struct sampler_task_tables task_tables(struct sampler *base)
{
    struct replay *replay = self(base);
    return (struct sampler_task_tables){replay->tasks, &replay->watch, replay->methods,
                                        METHOD_SLOTS - 1};
}

static const struct sampler_ops ops = {
    .name = "replay",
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
    .native = &(const struct sampler_native_ops){unwind_pool, set_space},
    .task_tables = task_tables,
};

struct replay *replay_create(const char *proc)
{
    struct replay *replay = current = xcalloc(1, sizeof(*replay));
    replay->base.ops = &ops;
    replay->now = START_NS;
    replay->system = (struct system){proc, read_clock, read_process_clock, sleep_for};
    replay->real_system = current_system;
    current_system = &replay->system;
    return replay;
}

struct sampler *replay_sampler(struct replay *replay)
{
    return &replay->base;
}

void replay_pass(struct replay *replay, uint64_t ns)
{
    replay->now += ns;
}

void replay_set_ring_full(struct replay *replay, bool is_full)
{
    replay->is_full = is_full;
}

void replay_on_new_generation(struct replay *replay, void (*hook)(void *context), void *context)
{
    replay->on_new_generation = hook;
    replay->context = context;
}

bool replay_send(struct replay *replay, const void *record, size_t size)
{
    if (!replay->is_full)
        record_queue_push(&replay->ring, record, size);
    return !replay->is_full;
}

static struct sampler_counters *counters_of(struct replay *replay, uint16_t generation)
{
    return &replay->counters[generation % COUNTER_SETS];
}

static void announce(struct replay *replay, const struct process_record *record, bool urgent)
{
    if (replay_send(replay, record, sizeof(*record)))
        replay->is_urgent |= urgent;
    else
        counters_of(replay, replay->base.generation)->events_lost++;
}

static struct process_record begin_program(struct replay *replay, enum record_kind kind, pid_t pid,
                                           uint64_t parent)
{
    uint64_t serial = hash_mix(hash_mix(parent, (uint64_t)pid), replay->now) | 1;
    put_copy(&replay->followed, (uint64_t)pid,
             &(struct followed){.serial = serial, .since_ns = replay->now},
             sizeof(struct followed));
    return (struct process_record){{kind, 0, (uint32_t)pid, serial}, replay->now, parent, false};
}

void replay_fork(struct replay *replay, pid_t parent, pid_t child)
{
    uint64_t serial = followed(&replay->base, parent).serial;
    if (!serial || !replay->options.follow_children) {
        free(map_remove(&replay->followed, (uint64_t)child));
        return;
    }
    struct process_record record = begin_program(replay, RECORD_FORK, child, serial);
    const struct target *target = map_get(&replay->targets, serial);
    if (target)
        put_copy(&replay->targets, record.header.serial, target, sizeof(*target));
    record.inherited = target != NULL;
    announce(replay, &record, !target);
}

void replay_exec(struct replay *replay, pid_t pid)
{
    uint64_t serial = followed(&replay->base, pid).serial;
    if (!serial)
        return;
    struct process_record record = begin_program(replay, RECORD_EXEC, pid, serial);
    announce(replay, &record, true);
}

void replay_exit(struct replay *replay, pid_t pid)
{
    struct followed *entry = map_get(&replay->followed, (uint64_t)pid);
    if (!entry)
        return;
    entry->exited = true;
    announce(replay,
             &(struct process_record){{RECORD_EXIT, 0, (uint32_t)pid, entry->serial},
                                      .time = replay->now},
             false);
}

void replay_map(struct replay *replay, pid_t pid, const char *path)
{
    vec_push(&replay->mappings,
             (struct replayed_mapping){pid, replay->now, path ? xstrdup(path) : NULL});
}

static void send_progress(struct replay *replay, enum record_kind kind, pid_t tid)
{
    pid_t pid = (pid_t)map_get_number(&replay->waiters, (uint64_t)tid);
    struct task_record record = {
        {kind, 0, (uint32_t)pid, followed(&replay->base, pid).serial}, replay->now, (uint64_t)tid};
    replay_send(replay, &record, sizeof(record));
}

void replay_set_task(struct replay *replay, pid_t tid, enum task_state state)
{
    uint8_t reported = replay->tasks[tid] & TASK_REPORTED;
    if (reported)
        send_progress(replay, state == TASK_WAITING ? RECORD_WOKEN : RECORD_RESUMED, tid);
    if (replay->tasks[tid] & TASK_WATCHED && replay->watch == WATCH_ARMED) {
        replay->watch = replay->now;
        replay->is_urgent |= replay_send(replay, &(struct record_header){.kind = RECORD_WAKE},
                                         sizeof(struct record_header));
    }
    replay->tasks[tid] = state | TASK_CHANGED | (state == TASK_WAITING ? reported : 0) |
                         (state == TASK_ASLEEP ? TASK_SLEPT_UNSENT : 0);
}

static bool send_sample(struct replay *replay, const struct sample_record *sample)
{
    return replay_send(replay, sample,
                       offsetof(struct sample_record, native.kernel[sample->native.kernel_count]));
}

const struct target *replay_begin_sample(struct replay *replay, pid_t pid, pid_t tid,
                                         struct sample_record *sample)
{
    uint64_t serial = followed(&replay->base, pid).serial;
    const struct target *target = map_get(&replay->targets, serial);
    *sample = (struct sample_record){
        .header = {RECORD_SAMPLE, replay->base.generation, (uint32_t)pid, serial},
        .time = replay->now,
        .tid = (uint32_t)tid,
        .failure = target ? REASON_NONE : REASON_ATTACHING,
    };
    sample->ruby_stack = stack_root_id(&sample->header);
    if (serial && !target && !send_sample(replay, sample))
        counters_of(replay, sample->header.generation)->unexamined_lost++;
    return target && target->is_ruby ? target : NULL;
}

void replay_end_sample(struct replay *replay, const struct sample_record *sample)
{
    struct sampler_counters *counted = counters_of(replay, sample->header.generation);
    counted->taken++;
    counted->ring_full += !send_sample(replay, sample);
}

void replay_block(struct replay *replay, struct sample_record *sample)
{
    sample->header.kind = RECORD_BLOCKED;
    replay_set_task(replay, (pid_t)sample->tid, TASK_ASLEEP);
    map_put_number(&replay->waiters, sample->tid, sample->header.pid);
    if (send_sample(replay, sample))
        replay->tasks[sample->tid] = TASK_ASLEEP | TASK_CHANGED | TASK_REPORTED;
    else
        counters_of(replay, sample->header.generation)->waits_lost += sample->wait.count;
}

uint32_t replay_space_id(const struct replay *replay, const struct target *target)
{
    return target->native_space ? (uint32_t)(replay->pool[target->native_space] >> 32) : 0;
}
