/* The hooks by which the BPF sampler sees queries, as `struct sampler_query_ops` describes them. */
#pragma once

#include "sampler/sampler.h"

struct bpf_link;
struct bpf_program;

/* Begin it with the first four members, -1 for `warmer`, and zeroes. */
struct query_hooks {
    struct bpf_program *on_system_call, *on_statement;
    const struct query_counters *counters;
    const __u64 *under_way;
    int warmer;
    struct bpf_link *link;
};

bool query_hooks_start(struct query_hooks *hooks, struct error *err);
void query_hooks_stop(struct query_hooks *hooks);

int query_hooks_open_breakpoint(const struct query_hooks *hooks, pid_t tid, uint64_t instruction,
                                bool follows_forks);

/* Returns when the samples that were begun before have been sent. */
void query_hooks_await_samples(const struct query_hooks *hooks);

struct query_counters query_hooks_counters(const struct query_hooks *hooks);
