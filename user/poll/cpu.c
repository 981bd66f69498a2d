#include "poll/cpu.h"

#include "base/clock.h"
#include "proc/ranges.h"

#define WINDOW_NS (100 * NS_PER_MS)

/* A task that has not run for so long is left alone, until the process's clock says one has. */
#define ACTIVE_NS (5 * NS_PER_S)

static bool is_active(const struct polled_process *process, const struct polled_task *task)
{
    return task && !task->is_gone && process->polling->now - task->active_ns < ACTIVE_NS;
}

static bool has_own_account(const struct polled_process *process, const struct polled_task *task)
{
    return task && task->is_established && !task->is_gone &&
           (task->runs_ruby || !process->threads.has_coroutines);
}

static void move_credit(struct cpu_account *from, struct cpu_account *to, int64_t ns)
{
    from->credit_ns -= ns;
    to->credit_ns += ns;
}

static void read_clock(struct polled_process *process, struct polled_task *task)
{
    uint64_t run_ns = polled_task_advance(task, process->polling->now).run_ns;
    if (has_own_account(process, task))
        move_credit(&process->shared, &task->account, (int64_t)run_ns);
}

/* A thread just woken is runnable too, with the stack of its wait, but its clock stands. */
static bool is_on_cpu(struct polled_process *process, struct polled_task *task)
{
    uint64_t now = process->polling->now;
    read_clock(process, task);
    bool may_run = task->active_ns == now || !task->clock.turns ||
                   (task->was_on_cpu && now - task->active_ns <= SCHEDULER_TICK_NS);
    return task->was_on_cpu = may_run && polled_task_state(task) == 'R';
}

/* Asking the kernel is dear, and a GVL's owner is most often seen to run without that. */
static void sample_if_running(struct polled_process *process, const struct ruby *ruby,
                              const struct ruby_thread *view)
{
    struct polled_task *task =
        polled_threads_task_of(&process->threads, ruby, view, process->polling->now);
    if (!task || view->is_queued || (view->is_stopped && !view->is_blocking))
        return;
    bool asks_first = view->is_stopped || !task->was_moving;
    if (asks_first && !is_on_cpu(process, task))
        return;
    struct polled_sample sample = polled_process_sample(process, ruby, task->files.tid, view);
    if (!asks_first && !sample.has_moved && !is_on_cpu(process, task)) {
        task->was_moving = false;
        free(sample.record);
        return;
    }
    if (sample.has_moved) {
        task->was_moving = task->was_on_cpu = true;
        task->active_ns = process->polling->now;
    }
    vec_push(&process->held, sample);
}

/* Any thread may have taken or given up a GVL since that was read, so its own state decides. */
static void list_candidates(const struct polled_process *process, address_list *candidates)
{
    const struct polled_threads *threads = &process->threads;
    vec_for_each (gvl, &threads->gvls)
        if (gvl->now.owner)
            vec_push(candidates, gvl->now.owner);
    map_for_each (slot, &threads->threads) {
        const struct polled_thread *thread = slot->pointer;
        if (!polled_threads_is_owner(threads, thread->address) &&
            (thread->is_coroutine ||
             is_active(process, map_get(&threads->tasks, (uint64_t)thread->tid))))
            vec_push(candidates, thread->address);
    }
}

void cpu_poll(struct polled_process *process, const struct ruby *ruby)
{
    size_t before = process->held.count;
    address_list candidates = {0};
    list_candidates(process, &candidates);
    for (size_t done = 0; done < candidates.count; done += MAX_RANGES) {
        struct ruby_thread views[MAX_RANGES];
        size_t count = candidates.count - done < MAX_RANGES ? candidates.count - done : MAX_RANGES;
        ruby_read_threads(ruby, (pid_t)process->header.pid, candidates.items + done, count, views);
        for (size_t i = 0; i < count; i++)
            sample_if_running(process, ruby, &views[i]);
    }
    vec_deinit(&candidates);
    process->running = process->held.count - before;
    if (process->polling->now - process->window_ns >= WINDOW_NS)
        cpu_end_window(process, false);
}

static void read_clocks(struct polled_process *process, bool of_active)
{
    map_for_each (slot, &process->threads.tasks) {
        struct polled_task *task = slot->pointer;
        if (!task->is_established || is_active(process, task) == of_active)
            read_clock(process, task);
    }
}

static void assign_accounts(struct polled_process *process)
{
    process->shared.samples = 0;
    map_for_each (slot, &process->threads.tasks) {
        struct polled_task *task = slot->pointer;
        task->account.samples = 0;
        if (!has_own_account(process, task))
            move_credit(&task->account, &process->shared, task->account.credit_ns);
    }
    vec_for_each (sample, &process->held) {
        struct polled_task *task = map_get(&process->threads.tasks, sample->record->tid);
        sample->account = has_own_account(process, task) ? &task->account : &process->shared;
        sample->account->samples++;
    }
}

static bool lacks_a_task(const struct polled_process *process)
{
    return !process->window_ns ||
           process->shared.credit_ns >=
               (int64_t)((process->shared.samples + 1) * process->polling->period_ns);
}

static void settle(struct polled_process *process, struct polled_task *task, bool is_last)
{
    const struct polling *polling = process->polling;
    struct cpu_account *account = task ? &task->account : &process->shared;
    if (task && !task->runs_ruby && !account->samples)
        polled_process_send_stackless(process, task, REASON_NONE,
                                      cpu_account_withdraw(account, polling->period_ns));
    else
        polled_process_send_stackless(
            process, task, REASON_UNSEEN,
            cpu_account_settle(account, polling->period_ns, !is_last, hash_mix(0, polling->now)));
}

void cpu_end_window(struct polled_process *process, bool is_last)
{
    struct polled_threads *threads = &process->threads;
    read_clocks(process, true);
    assign_accounts(process);
    if (lacks_a_task(process)) {
        read_clocks(process, false);
        polled_threads_list_tasks(threads, process->polling->now);
        assign_accounts(process);
    }
    settle(process, NULL, is_last);
    map_for_each (slot, &threads->tasks) {
        struct polled_task *task = slot->pointer;
        settle(process, task, is_last);
        if (!task->has_clock)
            read_clock(process, task);
        task->is_established = task->has_clock;
    }
    vec_for_each (sample, &process->held) {
        polled_process_send(process, sample->record, sample->size,
                            cpu_account_next_weight(sample->account));
        free(sample->record);
    }
    process->held.count = 0;
    polled_threads_sweep(threads);
    process->window_ns = process->polling->now;
}

/* If its clock cannot be read, a thread that ran at the last poll went on for half a period. */
void cpu_end_program(struct polled_process *process)
{
    const struct polling *polling = process->polling;
    uint64_t last_ns = current_system->process_cpu_ns((pid_t)process->header.pid);
    uint64_t since_ns = last_ns > process->cpu_ns ? last_ns - process->cpu_ns : 0;
    uint64_t running_ns = process->running * polling->period_ns / 2;
    if (last_ns && running_ns > since_ns)
        running_ns = since_ns;
    map_for_each (slot, &process->threads.tasks)
        ((struct polled_task *)slot->pointer)->is_gone = true;
    process->shared.credit_ns += (int64_t)running_ns;
    cpu_end_window(process, true);
    /* The rest went into coming apart. */
    process->shared.credit_ns += last_ns ? (int64_t)(since_ns - running_ns) : 0;
    polled_process_send_stackless(process, NULL, REASON_NONE,
                                  cpu_account_withdraw(&process->shared, polling->period_ns));
}
