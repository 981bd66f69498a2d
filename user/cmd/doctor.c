#include <linux/capability.h>
#include <stdarg.h>
#include <sys/utsname.h>

#include "arch_machine.h"
#include "base/text.h"
#include "cmd/sampling.h"
#include "proc/capabilities.h"
#include "proc/sysctl.h"
#include "proc/task_files.h"
#include "sampler/breakpoints.h"
#include "sampler/requirements.h"
#include "symbols/kernel.h"

/* The kernel throttles a timer well before it reaches the limit, as it counts by the tick. */
#define AMPLE_SAMPLE_RATE 2000

static const struct option_row option_table[] = {
    HELP_TEXT("Usage: rbpf doctor [-p PID[,PID...]] [--sampler poll]\n"
              "\n"
              "Checks what profiling needs, and says how to mend what is missing. Run it the way\n"
              "you would run 'rbpf record'. The exit status is 1 if recording would fail.\n"
              "\n"),
    {'p', "pid", "PID[,PID...]", "also check that these processes can be profiled",
     CALLS(sampling_take_pids)},
    OPTION_ROWS(sampler_option),
    OPTION_ROWS(btf_option),
    HELP_TEXT("\n"
              "Examples:\n"
              "  sudo rbpf doctor\n"
              "  sudo rbpf doctor -p 4242\n"
              "  rbpf doctor --sampler poll\n"),
    {0},
};

enum health {
    HEALTH_OK,
    HEALTH_LIMITED, /* recording works, with less */
    HEALTH_FAILED,
};

struct checkup {
    bool failed;
    struct profile profile;
    size_t notes_shown;
    char subject[32]; /* of what the recorder tells */
};

__attribute__((format(printf, 4, 5))) static void find(struct checkup *checkup, enum health health,
                                                       const char *subject, const char *format, ...)
{
    static const char *const words[] = {"ok", "limit", "FAIL"};
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    printf("%-5s  %-15s  ", words[health], subject);
    text_print(stdout, text);
    putchar('\n');
    checkup->failed |= health == HEALTH_FAILED;
}

static void describe_machine(struct checkup *checkup)
{
    find(checkup, HEALTH_OK, "machine", ARCH_NAME ", with pages of %ld KB",
         sysconf(_SC_PAGESIZE) / 1024);
}

static void check_requirements(struct checkup *checkup)
{
    static const enum health healths[] = {
        [REQUIREMENT_MET] = HEALTH_OK,
        [REQUIREMENT_DOUBTFUL] = HEALTH_LIMITED,
        [REQUIREMENT_UNMET] = HEALTH_FAILED,
    };
    for (const struct requirement *each = sampler_requirements; each->name; each++) {
        struct error finding;
        enum requirement_state state = each->check(&finding);
        find(checkup, healths[state], each->name, "%s", finding.message);
    }
}

static void check_reach(struct checkup *checkup)
{
    const char *missing = capability_missing_for_other_users();
    long scope = kernel_setting("yama/ptrace_scope", 0);
    if (scope >= 3)
        find(checkup, HEALTH_FAILED, "processes",
             "kernel.yama.ptrace_scope is 3, so none can be read. Boot with a lower value");
    else if (scope > 0 && !has_capability(CAP_SYS_PTRACE))
        find(checkup, scope == 1 ? HEALTH_LIMITED : HEALTH_FAILED, "processes",
             "%s, as kernel.yama.ptrace_scope is %ld. Grant CAP_SYS_PTRACE",
             scope == 1 ? "only commands that rbpf starts" : "none can be read", scope);
    else if (missing)
        find(checkup, HEALTH_LIMITED, "processes", "only your own. Those of others take %s",
             missing);
    else
        find(checkup, HEALTH_OK, "processes", "those of every user");
}

static void check_kernel_names(struct checkup *checkup)
{
    CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols = {0};
    AUTO_FCLOSE FILE *list = fopen("/proc/kallsyms", "re");
    if (list)
        kernel_symbols_read(&symbols, list);
    if (symbols.functions.count)
        find(checkup, HEALTH_OK, "kernel frames", "named from /proc/kallsyms");
    else
        find(checkup, HEALTH_LIMITED, "kernel frames", "they will have no names. %s",
             kernel_setting("kptr_restrict", 0) >= 2 ? "Set kernel.kptr_restrict to 1"
             : has_capability(CAP_SYSLOG)            ? "Make /proc/kallsyms readable"
                                                     : "Grant CAP_SYSLOG");
}

static void check_sample_rate(struct checkup *checkup)
{
    long limit = kernel_setting("perf_event_max_sample_rate", MAX_RATE);
    bool ample = limit >= AMPLE_SAMPLE_RATE;
    find(checkup, ample ? HEALTH_OK : HEALTH_LIMITED, "sample rate",
         "kernel.perf_event_max_sample_rate is %ld%s", limit,
         ample ? "" : ", and faster timers are throttled. Raise it, or keep --rate well below");
}

static void check_breakpoints(struct checkup *checkup)
{
    struct error err;
    uint64_t trap_ns;
    if (breakpoints_probe(&trap_ns, &err))
        find(checkup, HEALTH_OK, "allocations", "hardware breakpoints work");
    else
        find(checkup, HEALTH_LIMITED, "allocations", "-m alloc will fail: %s", err.message);
}

static void check_thread_clocks(struct checkup *checkup)
{
    struct task_files files = task_files_of(getpid(), getpid());
    struct task_clock clock = {0};
    if (!task_read_clock(&files, &clock))
        find(checkup, HEALTH_FAILED, "thread clocks", "/proc has none. Mount it");
    else if (clock.turns)
        find(checkup, HEALTH_OK, "thread clocks", "to the nanosecond, from schedstat");
    else
        find(checkup, HEALTH_LIMITED, "thread clocks",
             "only to %ld ms, and waiting for a CPU counts as running: /proc has no schedstat",
             1000 / sysconf(_SC_CLK_TCK));
    task_files_close(&files);
}

/* What the recorder also keeps as a note is a warning. */
static void hear(void *context, const char *text)
{
    struct checkup *checkup = context;
    bool is_warning = checkup->profile.notes.count > checkup->notes_shown;
    checkup->notes_shown = checkup->profile.notes.count;
    find(checkup, is_warning ? HEALTH_LIMITED : HEALTH_OK, checkup->subject, "%s", text);
}

/* Without a recorder, all that can be told is whether its memory is within reach. */
static void check_process(struct checkup *checkup, struct recorder *recorder, pid_t pid)
{
    struct error err;
    CLEANUP(proc_memory_close) struct proc_memory memory = {0};
    snprintf(checkup->subject, sizeof(checkup->subject), "process %d", pid);
    if (!sampling_pids_exist(&(struct sampling){.pids = {.items = &pid, .count = 1}}, &err) ||
        !(recorder ? recorder_attach(recorder, pid, &err) : proc_memory_open(&memory, pid, &err)))
        find(checkup, HEALTH_FAILED, checkup->subject, "%s", err.message);
    else if (recorder)
        find(checkup, HEALTH_OK, checkup->subject, "can be profiled");
    else
        find(checkup, HEALTH_LIMITED, checkup->subject, "readable; mend the above to learn more");
}

/* Only trying tells whether the verifier, seccomp and the limits allow it. */
static struct recorder *try_to_sample(struct checkup *checkup, struct recorder_options options)
{
    struct error err;
    struct utsname system = {0};
    uname(&system);
    options.rate = 1;
    options.native &= !options.polls;
    options.tell = hear;
    options.context = checkup;
    struct recorder *recorder = recorder_create(&options, &checkup->profile, &err);
    find(checkup, recorder ? HEALTH_OK : HEALTH_FAILED, "kernel", "Linux %s: %s", system.release,
         !recorder       ? err.message
         : options.polls ? "polling starts"
                         : "the programs load and the timers start");
    return recorder;
}

static struct recorder *check_bpf(struct checkup *checkup, const struct recorder_options *options)
{
    check_requirements(checkup);
    struct recorder *recorder = checkup->failed ? NULL : try_to_sample(checkup, *options);
    if (recorder)
        check_breakpoints(checkup);
    else
        find(checkup, HEALTH_LIMITED, "poll sampler",
             "it samples time without BPF. Check it with 'rbpf doctor --sampler poll'");
    check_kernel_names(checkup);
    check_sample_rate(checkup);
    return recorder;
}

static struct recorder *check_polling(struct checkup *checkup,
                                      const struct recorder_options *options)
{
    find(checkup, HEALTH_LIMITED, "poll sampler",
         "cpu and wall modes only, without native frames or what each wait was for");
    check_thread_clocks(checkup);
    return checkup->failed ? NULL : try_to_sample(checkup, *options);
}

static int examine_host(const struct sampling *sampling)
{
    struct checkup checkup = {.subject = "kernel"};
    profile_init(&checkup.profile);
    describe_machine(&checkup);
    struct recorder *recorder = sampling->recorder.polls
                                    ? check_polling(&checkup, &sampling->recorder)
                                    : check_bpf(&checkup, &sampling->recorder);
    check_reach(&checkup);
    vec_for_each (pid, &sampling->pids)
        check_process(&checkup, recorder, *pid);
    recorder_destroy(recorder);
    profile_deinit(&checkup.profile);
    return checkup.failed || fflush(stdout) != 0 ? STATUS_FAILED : STATUS_OK;
}

int cmd_doctor(int argc, char **argv)
{
    CLEANUP(sampling_deinit) struct sampling sampling = SAMPLING_DEFAULTS;
    char **operands = options_parse(option_table, &sampling, argc, argv, OPERANDS_ANYWHERE);
    if (*operands)
        return usage_error(argv[0], "unexpected '%s'", *operands);
    return examine_host(&sampling);
}
