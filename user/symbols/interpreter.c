#include "symbols/interpreter.h"

#include "arch_branch.h"
#include "elf/symtab.h"

#define MAX_CALLER_SIZE 65536
#define MAX_CALLEES 64

/* With every instruction's handler inside it, the loop dwarfs all else that the entry calls. */
#define MIN_LOOP_SIZE 8192

struct callees {
    struct function items[MAX_CALLEES];
    size_t count;
};

static bool has_callee(const struct callees *callees, uint64_t start)
{
    for (size_t i = 0; i < callees->count; i++)
        if (callees->items[i].start == start)
            return true;
    return false;
}

/* It needs no decoder: bytes that merely look like a branch hardly ever lead to a function's start.
 */
static void find_callees(struct functions *functions, uint64_t start, struct callees *callees)
{
    callees->count = 0;
    struct function caller = functions_find(functions, start);
    AUTO_FREE uint8_t *code = xmalloc(MAX_CALLER_SIZE);
    if (caller.size > MAX_CALLER_SIZE ||
        !elf_file_read_address(functions->file, caller.start, code, caller.size))
        return;
    for (size_t i = 0; i + BRANCH_SIZE <= caller.size && callees->count < MAX_CALLEES;
         i += INSTRUCTION_ALIGNMENT) {
        __s64 distance;
        if (!branch_decode(code + i, &distance))
            continue;
        uint64_t target = caller.start + i + (uint64_t)distance;
        struct function callee = functions_find(functions, target);
        if (callee.size && callee.start == target && !has_callee(callees, target))
            callees->items[callees->count++] = callee;
    }
}

static struct function largest_callee(struct functions *functions, uint64_t start)
{
    struct callees callees;
    find_callees(functions, start, &callees);
    struct function largest = {0};
    for (size_t i = 0; i < callees.count; i++)
        if (callees.items[i].size > largest.size)
            largest = callees.items[i];
    return largest;
}

/* Two exported functions push a frame and run it. The entry is what both call that calls the loop.
 */
static struct interpreter find_by_calls(struct functions *functions, uint64_t eval,
                                        uint64_t eval_main)
{
    struct callees of_eval, of_eval_main;
    find_callees(functions, eval, &of_eval);
    find_callees(functions, eval_main, &of_eval_main);
    struct interpreter found = {0};
    uint64_t loop_size = MIN_LOOP_SIZE;
    for (size_t i = 0; i < of_eval.count; i++) {
        uint64_t entry = of_eval.items[i].start;
        if (!has_callee(&of_eval_main, entry))
            continue;
        struct function loop = largest_callee(functions, entry);
        if (loop.size > loop_size) {
            found = (struct interpreter){entry, loop.start};
            loop_size = loop.size;
        }
    }
    return found;
}

struct interpreter interpreter_find(struct functions *functions)
{
    CLEANUP(elf_symbols_deinit) struct elf_symbols symbols;
    elf_symbols_init(&symbols, functions->file);
    elf_symbols_use_debug_file(&symbols, functions->debug_file);
    const Elf64_Sym *entry = elf_symbols_find(&symbols, "rb_vm_exec");
    if (entry) {
        const Elf64_Sym *loop = elf_symbols_find(&symbols, "vm_exec_core");
        return (struct interpreter){entry->st_value,
                                    loop ? loop->st_value
                                         : largest_callee(functions, entry->st_value).start};
    }
    const Elf64_Sym *eval = elf_symbols_find(&symbols, "rb_iseq_eval");
    const Elf64_Sym *eval_main = elf_symbols_find(&symbols, "rb_iseq_eval_main");
    if (!eval || !eval_main)
        return (struct interpreter){0};
    return find_by_calls(functions, eval->st_value, eval_main->st_value);
}
