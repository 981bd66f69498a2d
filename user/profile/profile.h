/*
 * A profile in memory: what the recorder fills, the store writes and reads, and reports show.
 *
 * Strings, frames, stacks, labels, contexts, runs and processes are named by ids, which index
 * their tables. Id 0 is a blank entry that means "none" or "unknown". Text is kept as the bytes
 * that came, and is made valid and harmless only on output.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "profile/context_keys.h"
#include "profile/intern.h"
#include "profile/memory.h"
#include "profile/stacks.h"

/*
 * The limits of a file. What passes one is marked, and counted under a reason that ends in
 * "_limit". The functions below see to that, but for stacks and numbers, which limits.h cuts.
 */
#define PROFILE_MAX_DEPTH 65535
#define PROFILE_MAX_LABELS 256 /* of one sample */
#define PROFILE_MAX_FACTS 999
#define PROFILE_MAX_NOTES 1000

/* The numbers of the enums in this file are part of the file format. */
enum profile_mode {
    MODE_UNKNOWN, /* another profiler's file that does not say */
    MODE_CPU,
    MODE_WALL,
    MODE_ALLOC, /* it has CPU time too, which its counters leave out */
    MODE_FAULTS,
    MODE_COUNT,
};

static inline bool mode_is_of_memory(enum profile_mode mode)
{
    return mode == MODE_ALLOC || mode == MODE_FAULTS;
}

/* In those modes the profile's rate is that of its own samples, and the timers have this one. */
#define MEMORY_TIMER_RATE 99

enum thread_state {
    STATE_RUNNING,
    STATE_NOGVL,
    STATE_GC_MARK,
    STATE_GC_SWEEP,
    STATE_GC_COMPACT,
    STATE_GVL_WAIT,
    STATE_IO,
    STATE_SLEEP,
    STATE_LOCK,
    STATE_CPU_WAIT,
    STATE_STOPPED,
    STATE_COUNT,
};

enum frame_kind {
    FRAME_RUBY,
    FRAME_CFUNC,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_MARKER,
    FRAME_KIND_COUNT,
};

enum frame_flag {
    FRAME_JIT = 1 << 0,          /* sampled in JIT code, so its line is approximate */
    FRAME_DISPATCH = 1 << 1,     /* the VM's own dispatch: only `--frames all` shows it */
    FRAME_ABOUT_NATIVE = 1 << 2, /* a marker in the native stack: `--frames ruby` hides it */
    FRAME_INLINED = 1 << 3,      /* a native function inlined into the frame before it */
};

#define MARKER_NO_RUBY "[no Ruby frames]"
#define MARKER_UNKNOWN "[unknown]"
#define MARKER_ATTACHING "[attaching]"
#define MARKER_CHANGING "[changing]"
#define MARKER_UNATTRIBUTED "[unattributed]"

/* Zero is "unknown" in every member but `kind`. */
struct frame {
    uint64_t address;   /* native: the virtual address in the library's ELF file */
    uint32_t name;      /* string */
    uint32_t file;      /* string */
    uint32_t library;   /* string: its path */
    uint32_t build_id;  /* string: in hexadecimal */
    int32_t line;       /* the one being executed */
    int32_t first_line; /* where the method or block begins */
    uint32_t kind;      /* enum frame_kind */
    uint32_t flags;     /* enum frame_flag */
};

/* A set of labels is the id of its last one. */
struct label {
    uint32_t previous; /* label */
    uint32_t key;      /* string */
    uint32_t value;    /* string */
};

/* Who was sampled, and on whose behalf. */
struct context {
    uint64_t thread;      /* any number that tells this thread from the others of its process */
    uint32_t process;     /* process */
    uint32_t tid;         /* 0 when it has no kernel task */
    uint32_t thread_name; /* string */
    uint32_t labels;      /* label: those that the user asked for */
    uint32_t work;        /* label: with the keys of `enum work_key` */
    uint32_t awaited;     /* label: with the AWAITED_* keys, and only in samples of waits */
};

#define RUN_IDENTITY_BITS 48

/* One request, job or test. It may lie within another, as a request does in a test. */
struct run {
    uint64_t identity; /* the same in every file that has a part of it */
    uint32_t parent;   /* run */
    uint32_t work;     /* label: its own key and value, as the last, after those of its parent */
};

/* One program run by one pid: an exec starts another. NULL and 0 are "unknown". */
struct process {
    uint32_t pid;
    uint64_t identity; /* if not 0, a reader takes entries for one when this and the pid agree */
    const char *title;
    const char *ruby;
    const char *cgroup;
    const char *container;
    const char *pod;
    const char *root; /* its application's folder, with a slash at the end */
    const char *service;
    const char *pod_name; /* `pod` is its UID */
    const char *pod_namespace;
};

/* The texts of a process, in the order of the file format. */
#define PROCESS_TEXTS(X) \
    X(title) X(ruby) X(cgroup) X(container) X(pod) X(root) X(service) X(pod_name) X(pod_namespace)

enum unit {
    UNIT_NANOSECONDS,
    UNIT_BYTES,
    UNIT_ITEMS, /* a plain count, as of objects */
    UNIT_COUNT,
};

/* What the weight of a sample measures. A view shows one metric: two are never added. */
struct metric {
    const char *name;
    enum unit unit;
    bool is_level; /* such as retained bytes: not summed over time, as the last reading stands */
};

/* Every profile has this metric, named "time". The profile's mode says which time it is. */
#define METRIC_TIME 0
#define PROFILE_MAX_METRICS 16

/*
 * Wall mode and `check` add this metric, in nanoseconds. A sample of it is one wait, seen from
 * `start_ns` on. It stands for `count` waits, which is more than one if not every wait was taken,
 * and its weight is the length of them all. In wall mode the same time is in the samples of
 * METRIC_TIME too.
 */
#define METRIC_NAME_WAITS "waits"

/*
 * A profile has this metric, in UNIT_ITEMS, if its database queries were counted. A sample of it
 * has a count of one, and its weight is the number of queries that it stands for.
 */
#define METRIC_NAME_QUERIES "queries"

/*
 * What a sample's start means. Only exact samples can be cut to a period. The others are kept or
 * left out whole when their file is loaded, so a view keeps them.
 */
enum timing {
    TIMING_EXACT,
    TIMING_OF_FILE, /* it is the start of the file that it came from, as with pprof */
    TIMING_UNKNOWN, /* nothing, as with collapsed stacks */
    TIMING_COUNT,
};

/* Samples may come in any order. */
struct sample {
    uint64_t start_ns;   /* since the profile's start */
    uint64_t weight;     /* in the unit of its metric */
    uint64_t count : 56; /* the timer periods that it stands for: a long wait is one record */
    uint64_t metric : 4;
    uint64_t state : 4; /* enum thread_state */
    uint32_t context : 30;
    uint32_t timing : 2; /* enum timing */
    uint32_t stack;
    uint32_t run; /* the innermost */
};

struct reason {
    char *name;
    uint64_t count;
};

/* Whoever fills the profile keeps all of these: adding a sample changes none. */
struct counters {
    uint64_t taken;
    uint64_t samples;
    uint64_t lost;
    uint64_t truncated;
    uint64_t unresolved;
    VEC(struct reason) reasons;
};

struct fact {
    char *name;
    char *value;
};

/*
 * A recording, or another profiler's file, as it was first loaded. Parts are kept through merging,
 * filtering and saving, so that none is counted twice unawares.
 */
struct part {
    uint64_t identity;
    uint64_t start_unix_ns; /* 0 when unknown */
    uint64_t duration_ns;
    uint64_t count;  /* of all its samples */
    bool untimed;    /* its samples are not TIMING_EXACT */
    bool unweighted; /* it has only counts, and its weights are nominal */
};

struct profile {
    enum profile_mode mode;
    uint32_t rate;          /* in Hz; 0 when unknown */
    uint64_t start_unix_ns; /* 0 when unknown */
    uint64_t duration_ns;
    bool untimed;     /* some file in it has no exact times, so there is no timeline to draw */
    bool unweighted;  /* every file in it has only counts, so all weights are nominal */
    uint32_t files;   /* how many were loaded into it */
    uint64_t span_ns; /* of loaded files: from the earliest start to the latest end */
    VEC(struct part) parts; /* empty while it is being recorded */
    struct counters counters;
    VEC(struct fact) facts;
    VEC(char *) notes;
    VEC(struct metric) metrics;

    uint32_t generation; /* how often the tables below have been restarted */
    VEC(struct process) processes;
    id_list changed_processes; /* since the store last wrote them */
    size_t process_text_bytes;
    struct strings strings;
    VEC(struct frame) frames;
    struct stacks stacks; /* add to it with stacks_push() */
    VEC(struct label) labels;
    VEC(struct context) contexts;
    VEC(struct run) runs;
    VEC(struct sample) samples;
    VEC(struct memory_reading) readings; /* these two leave with the samples */
    VEC(struct gc_batch) gc_batches;

    struct map frame_index;
    struct map label_index;
    struct map context_index;
    struct map run_index;
    struct map process_index; /* of loaded files: pid and identity to process */
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* Each returns the same id for the same value. A NULL `text` gives 0. */
uint32_t profile_string(struct profile *profile, const char *text);
uint32_t profile_bytes(struct profile *profile, const void *bytes, size_t size);
uint32_t profile_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_marker(struct profile *profile, const char *name, uint32_t flags);
uint32_t profile_context(struct profile *profile, const struct context *context);
uint32_t profile_run(struct profile *profile, const struct run *run);

/* The set `labels` with one more. Add keys in a fixed order, for equal sets to get equal ids. */
uint32_t profile_label(struct profile *profile, uint32_t labels, uint32_t key, uint32_t value);

/* A copy that owns its strings, and outlives a restart of the tables. */
struct process process_copy(const struct process *process);
void process_deinit(struct process *process);

/* Each copies the strings, which may be those of the process that is being replaced. */
uint32_t profile_add_process(struct profile *profile, const struct process *process);
void profile_update_process(struct profile *profile, uint32_t id, const struct process *process);

/* Updates the process with the same pid and identity that this function entered, or adds one. */
uint32_t profile_join_process(struct profile *profile, const struct process *process);

/*
 * Finds the metric of that name, or adds a copy. Fails if the profile has it with another unit or
 * kind, or has no room for more.
 */
bool profile_metric(struct profile *profile, const struct metric *metric, uint32_t *id,
                    struct error *err);

/* The same for METRIC_NAME_WAITS. It gives the id, or METRIC_TIME after such a failure. */
uint32_t profile_add_waits_metric(struct profile *profile);

/* The id of the metric of that name, or METRIC_TIME if the profile has none. */
uint32_t profile_find_metric(const struct profile *profile, const char *name);

/* What --metric and the file call it, its unit and its kind. */
const struct metric *memory_metric(enum memory_metric metric);

/* Its id, or METRIC_TIME if the profile has none. */
static inline uint32_t profile_find_memory_metric(const struct profile *profile,
                                                  enum memory_metric metric)
{
    return profile_find_metric(profile, memory_metric(metric)->name);
}

/* The metric that the profile's mode is about, and that its counters count the samples of. */
uint32_t profile_own_metric(const struct profile *profile);

/* How long after its start a sample ends: 0 unless its weight is a time that passed. */
static inline uint64_t sample_span_ns(const struct profile *profile, const struct sample *sample)
{
    const struct metric *metric = &profile->metrics.items[sample->metric];
    return metric->unit == UNIT_NANOSECONDS && !metric->is_level ? sample->weight : 0;
}

static inline void profile_add_sample(struct profile *profile, const struct sample *sample)
{
    vec_push(&profile->samples, *sample);
}

/* For a file whose samples have no starts of their own, once it is read. */
void profile_mark_untimed(struct profile *profile);

/* The counter of a reason such as "ring_full", to set or add to at once. It starts at zero. */
uint64_t *profile_reason(struct profile *profile, const char *name);

/* Facts about the recording, shown as they are: "host", "command", "kernel" and any other. */
void profile_set_fact(struct profile *profile, const char *name, const char *value);
const char *profile_fact(const struct profile *profile, const char *name);

/* The fact that says how fast the CPUs were while they were sampled: a number, then its unit. */
#define FACT_GAUGE "gauge"

#define FACT_SAMPLER "sampler"

/* "bpf" or "poll"; or NULL if another profiler made it. */
const char *profile_sampler(const struct profile *profile);

/* To which --max-overhead brought it. */
#define FACT_LOWEST_RATE "lowest rate"

/* A sentence for whoever reads the profile. Repeats are dropped. */
__attribute__((format(printf, 2, 3))) void profile_note(struct profile *profile, const char *format,
                                                        ...);

/* About how many bytes profile_restart_tables() would free. */
size_t profile_table_bytes(const struct profile *profile);

/*
 * Bounds the memory of a long recording; call it straight after store_flush(). It empties every
 * table and bumps `generation`: all ids but those of metrics become invalid. Enter a process that
 * lives on again, with the same pid and identity.
 */
void profile_restart_tables(struct profile *profile);

/* NULL for string 0. Valid until the tables are restarted. */
static inline const char *profile_text(const struct profile *profile, uint32_t string)
{
    return profile->strings.texts.items[string];
}

size_t profile_label_count(const struct profile *profile, uint32_t labels);

/* The value that the set `labels` has for `key`, or NULL. */
const char *profile_label_value(const struct profile *profile, uint32_t labels, const char *key);

/* The names that commands and JSON use. That of MODE_UNKNOWN is NULL. */
const char *mode_name(enum profile_mode mode);
const char *mode_subject(enum profile_mode mode); /* "cpu time", "allocations" */
const char *state_name(enum thread_state state);
const char *frame_kind_name(enum frame_kind kind);
const char *unit_name(enum unit unit);
bool mode_by_name(const char *name, enum profile_mode *mode);
bool state_by_name(const char *name, enum thread_state *state);

static inline bool state_is_gc(enum thread_state state)
{
    return state == STATE_GC_MARK || state == STATE_GC_SWEEP || state == STATE_GC_COMPACT;
}

/*
 * Whether a wait in this state is one that the code asked for. The wait for the GVL that follows a
 * query would otherwise count that query twice.
 */
static inline bool state_is_blocking(enum thread_state state)
{
    return state != STATE_GVL_WAIT && state != STATE_CPU_WAIT;
}
