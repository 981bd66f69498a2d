/* The loader's handle on the kernel: the BPF programs, their maps and the timers that run them. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "base/error.h"
#include "config.h"
#include "proc/maps.h"
#include "records.h"

struct sampler;

struct sampler_options {
    uint32_t rate;
    bool follow_children;
    bool wall;
    bool timed; /* for sampler_run_time_ns() */
    struct label_keys labels;
    bool whole_host; /* also send RECORD_ANY_EXEC and RECORD_MOVE */
    bool native;
    bool gauge;
};

struct sampler_listener {
    void *context;
    void (*record)(void *context, const struct record_header *record, size_t size);

    /* Any process on the host mapped code. A NULL `mapping` means that such news was lost. */
    void (*mapped)(void *context, pid_t pid, const struct mapping *mapping);

    /* Any process forked. A pid that our namespace lacks is zero. */
    void (*forked)(void *context, pid_t parent, pid_t child);
};

/* Loads the programs and starts to follow forks, execs and exits. Nothing is pinned. */
struct sampler *sampler_create(const struct sampler_options *options,
                               const struct sampler_listener *listener, struct error *err);
void sampler_destroy(struct sampler *sampler);

/* Start and stop the timers. */
bool sampler_start(struct sampler *sampler, struct error *err);
void sampler_stop(struct sampler *sampler);

/* Call it now and then, as no event tells that a CPU has come online. `added` says if one had. */
bool sampler_cover_cpus(struct sampler *sampler, bool *added, struct error *err);

/* While there is nothing to sample, the timers can rest. News of mappings still comes. */
void sampler_rest(struct sampler *sampler, bool resting);

/* Begins to follow a process under a serial of the caller's. Fails with EEXIST if it is already. */
bool sampler_follow(struct sampler *sampler, pid_t pid, uint64_t serial, struct error *err);

/* What BPF knows of a pid now, which may be ahead of the records. All zeroes if nothing. */
struct followed sampler_followed(const struct sampler *sampler, pid_t pid);

/* Says how to sample a program; NULL makes it unexamined again. */
bool sampler_set_target(struct sampler *sampler, uint64_t serial, const struct target *target,
                        struct error *err);

/* Changes only that member of a program's target, if it has one. */
void sampler_set_native_space(struct sampler *sampler, uint64_t serial, uint32_t space);

/* The pool of include/unwind.h, in words. */
uint32_t sampler_unwind_pool_size(const struct sampler *sampler);
bool sampler_write_unwind_pool(struct sampler *sampler, uint32_t first, const uint64_t *words,
                               uint32_t count);

/* Drops what BPF keeps for a program that has ended. */
void sampler_forget(struct sampler *sampler, pid_t pid, uint64_t serial);

/* Drops what BPF keeps for each ended program for which `known` is false. */
void sampler_forget_unknown(struct sampler *sampler, bool (*known)(void *context, uint64_t serial),
                            void *context);

/* Sleeps, with the signal mask `mask`, until a record is urgent, a signal comes or time is up. */
void sampler_wait(struct sampler *sampler, uint64_t timeout_ns, const sigset_t *mask);

/* Whether the next exec on the host should end the sleep, with a RECORD_ANY_EXEC. */
void sampler_wake_on_exec(struct sampler *sampler, bool wanted);

/* Asks for a RECORD_WAKE when a watched task is woken. Returns whether that was asked already. */
bool sampler_wake_on_watched(struct sampler *sampler);

/* Hands the listener the news of mappings, then the records that have gathered. */
void sampler_drain(struct sampler *sampler);

/*
 * Makes BPF send every stack anew, and drains the records that came before. Afterwards the caller
 * may forget all the stack ids that it knows.
 */
void sampler_next_generation(struct sampler *sampler);

uint16_t sampler_generation(const struct sampler *sampler);

/* What the loader shares with BPF in wall mode. */
struct sampler_tables {
    uint8_t *tasks; /* see task_states.h */
    struct id_slot *methods;
    uint32_t method_slot_mask;
};

struct sampler_tables sampler_tables(const struct sampler *sampler);

/* Of all programs. Zero unless the kernel counts it, which takes CAP_SYS_ADMIN to ask for. */
uint64_t sampler_run_time_ns(const struct sampler *sampler);

/* Summed over all CPUs. */
struct sampler_counters sampler_counters(const struct sampler *sampler);
