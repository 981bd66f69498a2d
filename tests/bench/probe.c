/*
 * The benchmarks' two needs of the kernel, each held until standard input closes:
 *
 *   probe floor HZ   an empty BPF program on a timer like rbpf's, on every CPU
 *   probe stats      accounting of the run time of all BPF programs
 */

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void start_floor(unsigned long rate)
{
    const struct bpf_insn return_zero[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
        {.code = BPF_JMP | BPF_EXIT},
    };
    int program = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "floor", "MIT", return_zero, 2, NULL);
    if (program < 0)
        err(1, "cannot load the empty program");

    struct perf_event_attr timer = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(timer),
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / rate,
    };
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        int event = syscall(SYS_perf_event_open, &timer, -1, cpu, -1, 0);
        if (event < 0 && errno == ENODEV)
            continue; /* The CPU is offline. */
        if (event < 0 || ioctl(event, PERF_EVENT_IOC_SET_BPF, program) < 0)
            err(1, "cannot start the timer of CPU %d", cpu);
    }
}

int main(int argc, char **argv)
{
    unsigned long rate = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (rate > 0 && strcmp(argv[1], "floor") == 0)
        start_floor(rate);
    else if (argc != 2 || strcmp(argv[1], "stats") != 0)
        errx(2, "usage: probe floor HZ | probe stats");
    else if (bpf_enable_stats(BPF_STATS_RUN_TIME) < 0)
        err(1, "cannot enable BPF statistics");

    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
