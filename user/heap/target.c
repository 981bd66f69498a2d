#include "heap/target.h"

#include <bpf/btf.h>

#include "heap/take.h"
#include "ruby/attach.h"

#define COMPACTION_PATIENCE_MS 2000

struct target {
    struct btf *given;
    struct ruby_binaries binaries;
    struct ruby_image image;
    struct proc_memory memory;
    struct ruby_vm vm;
};

static void target_deinit(struct target *target)
{
    proc_memory_close(&target->memory);
    ruby_binaries_deinit(&target->binaries);
    btf__free(target->given);
}

static bool attach(struct target *target, pid_t pid, struct error *err)
{
    if (!ruby_find_image(&target->binaries, pid, &target->image, err))
        return false;
    if (!target->image.binary)
        return fail(err, "process %d is not Ruby. `rbpf ps` lists those that are", pid);
    if (!mapped_file_open_memory(target->image.file, pid, &target->memory, err))
        return false;
    return ruby_attach_now(&target->vm, &target->image, &target->memory.memory, err) ||
           fail_within(err, "cannot read process %d, Ruby %s", pid, target->image.binary->version);
}

static uint64_t status_bytes(pid_t pid, const char *field)
{
    long kilobytes = proc_status_number(proc_live_task(pid), field);
    return kilobytes > 0 ? (uint64_t)kilobytes * 1024 : 0;
}

bool census_of_process(struct census *census, pid_t pid, const char *btf_path, bool no_holders,
                       struct error *err)
{
    *census = (struct census){0};
    CLEANUP(target_deinit) struct target target = {0};
    if (btf_path)
        target.binaries.given = target.given = layout_read_btf(btf_path, err);
    if ((btf_path && !target.given) || !attach(&target, pid, err))
        return false;

    const struct ruby ruby = {&target.vm, &target.memory.memory};
    const struct ruby_binary *binary = target.image.binary;
    const struct census_options options = {
        .c_variable = target.image.bias + binary->anchors[ANCHOR_rb_cComplex],
        .memory_bytes = status_bytes(pid, "VmRSS") + status_bytes(pid, "VmSwap"),
        .patience_ms = COMPACTION_PATIENCE_MS,
        .no_holders = no_holders,
    };
    bool is_taken = census_take(census, &ruby, &options, err);
    if (memory_word(ruby.memory, target.vm.variable) != target.vm.address)
        return fail(err, "process %d ended, or ran another program, while its heap was read", pid);
    census->pid = (uint64_t)pid;
    memcpy(census->ruby, binary->version, sizeof(census->ruby));
    return is_taken ||
           fail_within(err, "cannot read the heap of process %d, Ruby %s", pid, binary->version);
}
