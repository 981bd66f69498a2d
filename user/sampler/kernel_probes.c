#include "sampler/kernel_probes.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>

#include "base/alloc.h"
#include "base/text.h"

#include "usercopy.skel.h"

#define MAX_COMMAND_LINE 4096

static void cleanup_btf(struct btf **btf)
{
    btf__free(*btf);
}

static bool read_line(const char *path, char *line, int size)
{
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    return file && fgets(line, size, file);
}

static enum lock_use watch_user_read(struct usercopy_bpf *bpf)
{
    uint64_t word = 0;
    bpf->bss->source = (uintptr_t)&word;
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (usercopy_bpf__attach(bpf) != 0 ||
        bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.read_twice), &run) != 0 || run.retval)
        return LOCK_UNKNOWN;
    if (bpf->bss->lookups_by_probe_read)
        return LOCK_UNSAFE;
    return bpf->bss->lookups_by_ordinary_read ? LOCK_SAFE : LOCK_UNKNOWN;
}

/* The answer is kept, as `rbpf check` starts many samplers and the hook is slow to attach. */
static enum lock_use probe_user_read(void)
{
    static enum lock_use use;
    if (use != LOCK_UNKNOWN)
        return use;
    libbpf_print_fn_t print = libbpf_set_print(NULL);
    if (getenv("RBPF_DEBUG"))
        libbpf_set_print(print);
    struct usercopy_bpf *bpf = usercopy_bpf__open_and_load();
    if (bpf)
        use = watch_user_read(bpf);
    usercopy_bpf__destroy(bpf);
    libbpf_set_print(print);
    return use;
}

static bool may_harden_usercopy(void)
{
    char command_line[MAX_COMMAND_LINE];
    if (read_line("/proc/cmdline", command_line, sizeof(command_line)) &&
        boot_disables_hardened_usercopy(command_line))
        return false;
    CLEANUP(cleanup_btf) struct btf *kernel = btf__parse_raw(KERNEL_BTF);
    return !kernel || btf__find_by_name_kind(kernel, "__check_object_size", BTF_KIND_FUNC) >= 0;
}

/* The name of the struct that a member of `bpf_ringbuf` is, or NULL. */
static const char *ring_member_type(const struct btf *kernel, const char *name)
{
    int id = btf__find_by_name_kind(kernel, "bpf_ringbuf", BTF_KIND_STRUCT);
    const struct btf_type *ring = id > 0 ? btf__type_by_id(kernel, (uint32_t)id) : NULL;
    for (unsigned i = 0; ring && i < btf_vlen(ring); i++) {
        const struct btf_member *member = &btf_members(ring)[i];
        if (!text_equal(btf__name_by_offset(kernel, member->name_off), name))
            continue;
        id = btf__resolve_type(kernel, member->type);
        return id > 0 ? btf__name_by_offset(kernel, btf__type_by_id(kernel, (uint32_t)id)->name_off)
                      : NULL;
    }
    return NULL;
}

static enum lock_use probe_ring_lock(void)
{
    CLEANUP(cleanup_btf) struct btf *kernel = btf__parse_raw(KERNEL_BTF);
    const char *type = kernel ? ring_member_type(kernel, "spinlock") : NULL;
    if (text_equal(type, "spinlock"))
        return LOCK_UNSAFE;
    /* Linux 6.15's lock, which a distribution may have taken, is a qspinlock. */
    return text_equal(type, "raw_spinlock") || text_equal(type, "qspinlock") ? LOCK_SAFE
                                                                             : LOCK_UNKNOWN;
}

const struct kernel_probes running_kernel = {probe_user_read, may_harden_usercopy, probe_ring_lock};

/* Loads, and never runs, a program that reads a word with `helper`. Returns errno or zero. */
static int try_read_helper(enum bpf_func_id helper)
{
    enum {
        MOVE = BPF_ALU64 | BPF_MOV,
        ADD = BPF_ALU64 | BPF_ADD
    };
    const struct bpf_insn program[] = {
        {.code = MOVE | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = MOVE, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = MOVE, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = (int32_t)helper},
        {.code = BPF_JMP | BPF_EXIT},
    };
    AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "Dual MIT/GPL", program,
                                      ARRAY_SIZE(program), NULL);
    return fd < 0 ? errno : 0;
}

/*
 * securityfs lists the modes, with the current one in brackets. A container lacks it, but the
 * verifier tells too: lockdown hides the helper that reads kernel memory, and not its twin.
 */
enum lockdown probe_lockdown(void)
{
    char modes[128];
    if (read_line("/sys/kernel/security/lockdown", modes, sizeof(modes)))
        return strstr(modes, "[confidentiality]") ? LOCKDOWN_FORBIDS_BPF : LOCKDOWN_ALLOWS_BPF;
    int refusal = try_read_helper(BPF_FUNC_probe_read_kernel);
    if (!refusal)
        return LOCKDOWN_ALLOWS_BPF;
    return refusal == EINVAL && !try_read_helper(BPF_FUNC_probe_read_user) ? LOCKDOWN_FORBIDS_BPF
                                                                           : LOCKDOWN_UNKNOWN;
}
