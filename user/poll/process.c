#include "poll/process.h"

#include "base/clock.h"
#include "ruby/gc_counts.h"
#include "ruby/state.h"
#include "walk/ruby_gc_watch.h"

/* A sample's values follow its kernel frames, of which these have none. */
#define SAMPLE_SIZE offsetof(struct sample_record, native.kernel)

/* More at once would be dropped by whoever keeps them. */
#define MAX_EARLY_SAMPLES 1024

struct polled_process *polled_process_create(struct polling *polling, pid_t pid, uint64_t serial,
                                             uint64_t first_cpu_ns)
{
    struct polled_process *process = xmalloc(sizeof(*process));
    *process = (struct polled_process){
        .polling = polling,
        .header = {RECORD_SAMPLE, 0, (__u32)pid, serial},
        .cpu_ns = first_cpu_ns,
        .active_ns = polling->now,
    };
    polled_threads_init(&process->threads, pid);
    return process;
}

void polled_process_destroy(struct polled_process *process)
{
    if (!process)
        return;
    vec_for_each (sample, &process->held)
        free(sample->record);
    vec_deinit(&process->held);
    polled_threads_deinit(&process->threads);
    free(process);
}

static struct sampler_counters *counters_of(const struct polled_process *process)
{
    return &process->polling->counters[process->polling->generation % COUNTER_SETS];
}

void polled_process_read_clock(struct polled_process *process)
{
    uint64_t cpu_ns = current_system->process_cpu_ns((pid_t)process->header.pid);
    if (cpu_ns <= process->cpu_ns)
        return;
    process->shared.credit_ns += (int64_t)(cpu_ns - process->cpu_ns);
    counters_of(process)->sampled_ns += cpu_ns - process->cpu_ns;
    process->cpu_ns = cpu_ns;
    process->active_ns = process->polling->now;
}

static void begin_sample(const struct polled_process *process, struct sample_record *sample,
                         pid_t tid)
{
    const struct polling *polling = process->polling;
    memset(sample, 0, SAMPLE_SIZE);
    sample->header = process->header;
    sample->header.generation = polling->generation;
    sample->time = polling->now;
    sample->tid = (__u32)tid;
    sample->halvings = (__u16)polling->halvings;
    sample->activity = ACTIVITY_NOGVL;
    sample->is_excluded = ruby_observer_requires_label(polling->observer);
    sample->ruby_stack = stack_root_id(&sample->header);
}

void polled_process_send_early(struct polled_process *process)
{
    struct sample_record sample;
    begin_sample(process, &sample, (pid_t)process->header.pid);
    sample.failure = REASON_ATTACHING;
    uint64_t period_ns = process->polling->period_ns;
    uint64_t ticks = cpu_account_withdraw(&process->shared, period_ns);
    for (ticks = ticks < MAX_EARLY_SAMPLES ? ticks : MAX_EARLY_SAMPLES; ticks--;) {
        sample.time = process->polling->now - ticks * period_ns;
        record_queue_push(&process->polling->records, &sample, SAMPLE_SIZE);
    }
}

/* Only the live memory can show that the flags and the counts are of one moment. */
static void watch_gc(struct polled_process *process, const struct ruby *live,
                     const struct ruby *cached)
{
    struct gc_record record = {process->header, .time = process->polling->now};
    record.header.kind = RECORD_GC;
    if (ruby_read_gc(cached, &record.gc) &&
        (record.gc.runs + 1 == process->gc.runs_sent || ruby_read_gc(live, &record.gc)) &&
        gc_watch_tick(&process->gc, &record.gc, process->polling->halvings)) {
        record.gc_ticks = process->gc.gc_ticks;
        record_queue_push(&process->polling->records, &record, sizeof(record));
    }
}

struct polled_sample polled_process_sample(struct polled_process *process, const struct ruby *ruby,
                                           pid_t tid, const struct ruby_thread *thread)
{
    struct sample_record sample;
    struct observation observed = {.values = ""};
    begin_sample(process, &sample, tid);
    if (thread)
        observed = ruby_observe(process->polling->observer, ruby, thread, &sample);
    process->polling->is_urgent |= observed.met_new_method;
    if (thread && polled_threads_is_owner(&process->threads, thread->address)) {
        const struct ruby cached = {ruby->vm, observed.memory};
        sample.activity = (enum activity)ruby_state_of_owner(&cached, thread);
        watch_gc(process, ruby, &cached);
    }
    size_t size = SAMPLE_SIZE + sample.values_size;
    char *bytes = xmalloc(size > sizeof(sample) ? size : sizeof(sample));
    memcpy(bytes, &sample, SAMPLE_SIZE);
    memcpy(bytes + SAMPLE_SIZE, observed.values, sample.values_size);
    return (struct polled_sample){(struct sample_record *)bytes, size,
                                  .has_moved = observed.has_moved};
}

void polled_process_send(struct polled_process *process, struct sample_record *record, size_t size,
                         uint64_t ticks)
{
    if (!ticks || (record->is_excluded && !process->polling->task_states))
        return;
    record->header.kind = RECORD_POLLED;
    record->ticks = ticks;
    counters_of(process)->taken += record->is_excluded ? 0 : ticks;
    record_queue_push(&process->polling->records, record, size);
}

void polled_process_send_stackless(struct polled_process *process, const struct polled_task *task,
                                   enum reason_id reason, uint64_t ticks)
{
    struct sample_record sample;
    begin_sample(process, &sample, task ? task->files.tid : (pid_t)process->header.pid);
    sample.failure = reason;
    sample.thread = task ? task->thread : 0;
    sample.activity = reason ? ACTIVITY_RUNNING : ACTIVITY_NOGVL;
    polled_process_send(process, &sample, SAMPLE_SIZE, ticks);
}
