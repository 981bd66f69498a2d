#include <bpf/btf.h>
#include <malloc.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "proc/priority.h"
#include "recorder/state.h"

#define HURRIED_STEP_NS NS_PER_MS
#define TIDY_EVERY_NS NS_PER_S

/* Past this, the stacks that the loader knows are forgotten, and BPF sends them anew. */
#define MAX_STACK_BYTES (4 << 20)

#define X(id, name) [REASON_##id] = (name),
static const char *const reason_names[REASON_COUNT] = {REASONS(X)};
#undef X

__attribute__((format(printf, 3, 0))) static void say(struct recorder *recorder, bool keep,
                                                      const char *format, va_list args)
{
    char text[sizeof(((struct error *)NULL)->message)];
    vsnprintf(text, sizeof(text), format, args);
    if (keep)
        profile_note(recorder->profile, "%s", text);
    recorder->options.tell(recorder->options.context, text);
}

void recorder_tell(struct recorder *recorder, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(recorder, false, format, args);
    va_end(args);
}

void recorder_warn(struct recorder *recorder, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say(recorder, true, format, args);
    va_end(args);
}

static void take_record(void *context, const struct record_header *record, size_t size)
{
    struct recorder *recorder = context;
    const struct sample_record *sample = (const struct sample_record *)record;
    switch (record->kind) {
    case RECORD_SAMPLE:
        native_catch_up(recorder, sample->time);
        if (sample->failure == REASON_ATTACHING)
            examine_hold_sample(recorder, followed_for(recorder, record), sample);
        else
            samples_add(recorder, followed_for(recorder, record), sample);
        break;
    case RECORD_RUBY_SEGMENT:
        ruby_stacks_take_segment(recorder, followed_for(recorder, record),
                                 (const struct segment_record *)record, size);
        break;
    case RECORD_ANY_EXEC:
    case RECORD_MOVE:
        host_take_record(recorder, record);
        break;
    case RECORD_WAKE:
        idle_sleep_end(recorder, ((const struct process_record *)record)->time);
        break;
    case RECORD_NATIVE_STACK:
        native_stacks_add(&recorder->native.stacks, (const struct native_stack_record *)record,
                          size);
        break;
    default:
        native_catch_up(recorder, ((const struct process_record *)record)->time);
        followed_take_event(recorder, (const struct process_record *)record);
    }
}

static void take_mapping(void *context, pid_t pid, const struct mapping *mapping)
{
    struct recorder *recorder = context;
    host_take_mapping(recorder, pid, mapping);
    native_take_mapping(&recorder->native, pid, mapping);
    if (!mapping) {
        map_for_each (slot, &recorder->processes.by_pid)
            examine_after_mapping(recorder, slot->pointer);
        return;
    }
    struct followed_process *followed = map_get(&recorder->processes.by_pid, (uint64_t)pid);
    if (followed && mapping->inode)
        examine_after_mapping(recorder, followed);
}

static void begin_profile(struct recorder *recorder)
{
    struct profile *profile = recorder->profile;
    profile->mode = recorder->options.wall ? MODE_WALL : MODE_CPU;
    profile->rate = recorder->options.rate;
    profile->start_unix_ns = clock_ns(CLOCK_REALTIME);
    recorder->start_ns = recorder->now = recorder->tidied_ns = monotonic_ns();
    struct utsname system;
    if (recorder->options.when)
        profile_set_fact(profile, "when", recorder->options.when);
    if (uname(&system) == 0) {
        profile_set_fact(profile, "host", system.nodename);
        profile_set_fact(profile, "kernel", system.release);
    }
}

static bool start(struct recorder *recorder, struct error *err)
{
    const struct recorder_options *options = &recorder->options;
    if (options->btf_path && !(recorder->given_btf = layout_read_btf(options->btf_path, err)))
        return false;
    recorder->examiner.binaries.given = recorder->given_btf;

    labeller_init(&recorder->labeller, options);
    struct sampler_options sampling = {.rate = options->rate,
                                       .wall = options->wall,
                                       .timed = options->usage,
                                       .labels = recorder->labeller.keys,
                                       .follow_children = options->follow_children,
                                       .native = options->native,
                                       .gauge = options->gauge,
                                       .whole_host = options->whole_host};
    struct sampler_listener listener = {recorder, take_record, take_mapping, host_take_fork};
    recorder->sampler = sampler_create(&sampling, &listener, err);
    if (!recorder->sampler)
        return false;
    native_init(recorder);
    malloc_trim(0); /* libbpf is done with the kernel's BTF */
    raise_own_priority();
    begin_profile(recorder);
    if (!sampler_start(recorder->sampler, err))
        return false;
    wall_start(recorder);
    return true;
}

struct recorder *recorder_create(const struct recorder_options *options, struct profile *profile,
                                 struct error *err)
{
    struct recorder *recorder = xmalloc(sizeof(*recorder));
    *recorder = (struct recorder){
        .options = *options,
        .profile = profile,
        .period_ns = NS_PER_S / options->rate,
    };
    if (start(recorder, err))
        return recorder;
    recorder_destroy(recorder);
    return NULL;
}

static void forget_stacks(struct recorder *recorder)
{
    ruby_stacks_deinit(&recorder->ruby_stacks);
    sample_builder_forget(&recorder->samples);
    thread_names_forget(&recorder->thread_names);
    native_stacks_forget(&recorder->native.stacks);
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    sampler_destroy(recorder->sampler);
    forget_stacks(recorder);
    native_deinit(recorder);
    process_table_deinit(&recorder->processes);
    examiner_deinit(&recorder->examiner);
    wall_deinit(&recorder->wall);
    labeller_deinit(&recorder->labeller);
    host_deinit(&recorder->host);
    btf__free(recorder->given_btf);
    free(recorder);
}

void recorder_release_tables(struct recorder *recorder)
{
    sampler_next_generation(recorder->sampler);
    native_settle(recorder);
    wall_flush(recorder, true);
    forget_stacks(recorder);
}

static void cover_cpus(struct recorder *recorder)
{
    bool added;
    struct error err;
    if (!sampler_cover_cpus(recorder->sampler, &added, &err))
        profile_note(recorder->profile, "%s", err.message);
    if (added)
        profile_note(recorder->profile,
                     "a CPU came online, and went unsampled for up to two seconds");
}

static void tidy(struct recorder *recorder)
{
    recorder->tidied_ns = recorder->now;
    uint64_t events_lost = sampler_counters(recorder->sampler).events_lost;
    followed_sweep(recorder, events_lost != recorder->events_lost);
    recorder->host.lost_events |= events_lost != recorder->events_lost;
    recorder->events_lost = events_lost;
    native_tidy(&recorder->native);
    cover_cpus(recorder);
    if (recorder->ruby_stacks.wants_resend)
        recorder_release_tables(recorder);
}

void recorder_step(struct recorder *recorder, uint64_t timeout_ns, const sigset_t *mask)
{
    if (recorder->examiner.hurried && timeout_ns > HURRIED_STEP_NS)
        timeout_ns = HURRIED_STEP_NS;
    timeout_ns = wall_timeout(recorder, timeout_ns);
    sampler_wait(recorder->sampler, host_timeout(recorder, timeout_ns), mask);
    recorder->now = monotonic_ns();
    sampler_drain(recorder->sampler);
    wall_step(recorder);
    usage_step(recorder);
    host_review(recorder);
    examine_waiting(recorder);
    native_publish(recorder);
    if (recorder->now - recorder->tidied_ns >= TIDY_EVERY_NS)
        tidy(recorder);
    if (recorder->ruby_stacks.bytes + recorder->native.stacks.bytes > MAX_STACK_BYTES)
        recorder_release_tables(recorder);
}

static void update_gauge(struct recorder *recorder, const struct sampler_counters *kernel)
{
    uint64_t readings = kernel->gauge_readings - recorder->earlier.gauge_readings;
    uint64_t speeds = kernel->gauge_speeds - recorder->earlier.gauge_speeds;
    if (!readings)
        return;
    AUTO_FREE char *text = xasprintf("%.0f loops/s", (double)speeds / (double)readings);
    profile_set_fact(recorder->profile, FACT_GAUGE, text);
}

void recorder_update_totals(struct recorder *recorder)
{
    wall_flush(recorder, false);
    struct profile *profile = recorder->profile;
    struct sampler_counters kernel = sampler_counters(recorder->sampler);
    uint64_t *reasons = recorder->samples.reasons;
    reasons[REASON_RING_FULL] = kernel.ring_full - recorder->earlier.ring_full;
    reasons[REASON_THROTTLED] = kernel.throttles - recorder->earlier.throttles;
    if (reasons[REASON_THROTTLED])
        profile_note(profile, "the kernel throttled the timers, so times are too short. Lower "
                              "--rate, or raise kernel.perf_event_max_sample_rate");
    for (size_t i = REASON_NONE + 1; i < REASON_COUNT; i++)
        if (reasons[i])
            *profile_reason(profile, reason_names[i]) = reasons[i];
    profile->counters.lost = reasons[REASON_RING_FULL] + reasons[REASON_UNKNOWN_PROCESS];
    /* BPF's own count is ahead by the samples still in the ring buffer. */
    profile->counters.taken = profile->counters.samples + profile->counters.lost;
    profile->duration_ns = recorder->now - recorder->start_ns;
    update_gauge(recorder, &kernel);
    if (kernel.not_followed != recorder->earlier.not_followed)
        profile_note(profile, "some processes were missed: rbpf follows at most %d at once",
                     MAX_PROCESSES);
}

void recorder_next_profile(struct recorder *recorder, struct profile *finished)
{
    struct profile *profile = recorder->profile;
    /* Releasing may wait for symbols. What is sampled meanwhile is the next profile's. */
    uint64_t boundary = recorder->now = monotonic_ns();
    recorder_release_tables(recorder);
    recorder_update_totals(recorder);
    recorder->earlier.ring_full += recorder->samples.reasons[REASON_RING_FULL];
    recorder->earlier.throttles += recorder->samples.reasons[REASON_THROTTLED];
    recorder->earlier.taken += profile->counters.taken;
    struct sampler_counters kernel = sampler_counters(recorder->sampler);
    recorder->earlier.not_followed = kernel.not_followed;
    recorder->earlier.gauge_readings = kernel.gauge_readings;
    recorder->earlier.gauge_speeds = kernel.gauge_speeds;
    memset(recorder->samples.reasons, 0, sizeof(recorder->samples.reasons));

    *finished = *profile;
    profile_init(profile);
    profile->generation = finished->generation + 1;
    begin_profile(recorder);
    profile->start_unix_ns -= recorder->start_ns - boundary;
    recorder->start_ns = boundary;
    followed_carry_over(recorder);
}

void recorder_finish(struct recorder *recorder)
{
    sampler_stop(recorder->sampler);
    recorder->now = monotonic_ns();
    sampler_drain(recorder->sampler);
    native_settle(recorder);
    examine_finish(recorder);
    usage_finish(recorder);
    recorder_update_totals(recorder);
    /* In wall mode, most samples are not BPF's. */
    if (!recorder->options.wall)
        recorder->profile->counters.taken = sampler_counters(recorder->sampler).taken +
                                            recorder->samples.early - recorder->earlier.taken;
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
    const struct process_table *table = &recorder->processes;
    return (struct recorder_status){
        .rubies = table->live_rubies,
        .has_ended = !recorder->host.watched && !table->live_roots && !table->live_rubies &&
                     !recorder->examiner.hurried,
        .met_ruby = recorder->examiner.met_ruby,
        .profiled_ruby = recorder->examiner.profiled_rubies,
        .refused_ruby = recorder->examiner.refused_ruby,
    };
}
