#include "sampler/breakpoints.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/hw_breakpoint.h>

#include "base/clock.h"
#include "sampler/perf_event.h"

#define PROBE_TRAPS 16UL

static struct perf_event_attr attributes_of(struct breakpoint_place place)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_BREAKPOINT,
        .size = sizeof(struct perf_event_attr),
        .bp_type = place.is_instruction ? HW_BREAKPOINT_X : HW_BREAKPOINT_W,
        .bp_addr = place.address,
        .bp_len = sizeof(long),
        .sample_period = 1,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
}

static int load_empty_program(void)
{
    const struct bpf_insn code[] = {
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_0, .imm = 1},
        {.code = BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "probe_trap", "Dual MIT/GPL", code,
                         ARRAY_SIZE(code), NULL);
}

/*
 * Some hypervisors accept a breakpoint, and never trap. And on arm64 the kernel must step over the
 * instruction, which before commit d11a69873d9a it did not do for a breakpoint with a BPF program:
 * the thread then traps for ever. Here a limit of traps ends that.
 */
bool breakpoints_probe(uint64_t *trap_ns, struct error *err)
{
    static volatile uint64_t word;
    struct perf_event_attr attributes =
        attributes_of((struct breakpoint_place){(uintptr_t)&word, false});
    attributes.disabled = true;
    AUTO_CLOSE int fd = perf_event_open(&attributes, 0, -1);
    if (fd < 0)
        return errno == ENOSPC ? fail(err, "the CPU's hardware breakpoints are all taken")
                               : fail_errno(err, "this machine gives no hardware breakpoint");
    AUTO_CLOSE int program = load_empty_program();
    if (program < 0 || !perf_event_attach(fd, program) ||
        ioctl(fd, PERF_EVENT_IOC_REFRESH, 2 * PROBE_TRAPS) != 0)
        return fail_errno(err, "cannot attach a program to a hardware breakpoint");
    *trap_ns = UINT64_MAX;
    for (size_t i = 0; i < PROBE_TRAPS; i++) {
        uint64_t before = monotonic_ns();
        word = i;
        uint64_t taken = monotonic_ns() - before;
        *trap_ns = taken < *trap_ns ? taken : *trap_ns;
    }
    uint64_t traps = perf_event_count(fd);
    if (traps >= 2 * PROBE_TRAPS)
        return fail(err,
                    "this kernel would leave a thread trapping at a hardware breakpoint for ever. "
                    "Linux 6.6 and later stable releases of older kernels have the fix");
    return traps >= PROBE_TRAPS ||
           fail(err,
                "this machine's hardware breakpoints do not trap, as in some virtual machines");
}

int breakpoint_open(pid_t tid, struct breakpoint_place place, int program, bool follows_forks)
{
    struct perf_event_attr attributes = attributes_of(place);
    attributes.disabled = attributes.inherit = attributes.remove_on_exec = true;
    attributes.inherit_thread = !follows_forks; /* nothing would limit a fork's traps */
    int fd = perf_event_open(&attributes, tid, -1);
    /* Before Linux 5.13 a breakpoint outlasts an exec. BPF then finds that its traps are no
     * refills. */
    attributes.remove_on_exec = false;
    if (fd < 0 && errno == EINVAL)
        fd = perf_event_open(&attributes, tid, -1);
    if (fd < 0 || perf_event_attach(fd, program))
        return fd;
    int code = errno;
    close(fd);
    errno = code;
    return -1;
}
