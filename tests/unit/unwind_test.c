/* The walker, compiled for the host, against libdw's on a child that is stopped at random. */
#include "base/clock.h"
#include "base/map.h"
#include "elf/debug_file.h"
#include "unwind/space.h"

#include "walk/native_walk.h"

#include <criterion/criterion.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <zlib.h>

#define POOL_WORDS (1 << 20)

static uint64_t pool_words[POOL_WORDS];
static struct native_walk walk;
static pid_t child;

WALK_INLINE struct native_walk *native_walk_of(walk_state state)
{
    return state;
}

WALK_INLINE const __u64 *native_pool_word(__u32 position)
{
    return position < POOL_WORDS ? (const __u64 *)&pool_words[position] : NULL;
}

static bool write_pool(void *context, uint32_t first, const uint64_t *words, uint32_t count)
{
    memcpy((uint64_t *)context + first, words, count * sizeof(*words));
    return true;
}

static struct pool pool = {.storage = {POOL_WORDS, write_pool, pool_words}};

static bool read_child(void *context, uint64_t address, void *into, size_t size)
{
    struct iovec local = {into, size};
    struct iovec remote = {(void *)address, size};
    return process_vm_readv(*(pid_t *)context, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static const struct memory child_memory = {read_child, &child};

static volatile uint64_t sink;

static int compare_slowly(const void *left, const void *right)
{
    sink += monotonic_ns(); /* through the PLT and the vDSO */
    return memcmp(left, right, 1);
}

/* A frame that GCC realigns, and whose size is not known until it runs. */
__attribute__((noinline)) static void work(size_t size)
{
    _Alignas(64) uint8_t packed[512];
    uint8_t bytes[size];
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(sink += i * i);
    qsort(bytes, size, 1, compare_slowly);
    uLongf packed_size = sizeof(packed);
    sink += compress(packed, &packed_size, bytes, size);
}

static void on_signal(int number)
{
    work(100 + number); /* NOLINT(bugprone-signal-handler,cert-sig30-c): only raise() sends it */
}

/* With ASan's padding, a walk would run out of rounds before it had the most frames. */
__attribute__((noinline, no_sanitize("address"))) static void descend(int depth)
{
    volatile char pages_of_stack[120];
    pages_of_stack[depth % 120] = 1;
    if (depth)
        descend(depth - 1);
    else if (raise(SIGUSR1) == 0)
        work(200);
    sink += pages_of_stack[depth % 120];
}

static void start_child(int depth)
{
    child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        static char other_stack[1 << 17];
        sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
                  NULL);
        for (;;)
            descend(depth);
    }
}

static void end_child(void)
{
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    pool_deinit(&pool);
}

static struct space_region region_of(uint64_t start, uint64_t end, uint64_t offset, char *path)
{
    struct error err;
    AUTO_ELF_FILE struct elf_file *file =
        path[0] == '/' ? elf_file_create(open(path, O_RDONLY), &err)
                       : elf_file_create_from_bytes((void *)start, end - start, &err);
    cr_assert_not_null(file, "%s: %s", path, err.message);
    struct space_region region = {.start = start, .end = end};
    cr_assert(elf_file_load_bias(file, start, offset, true, &region.bias));
    unwind_words rows = {0};
    unwind_table_build(&rows, file);
    region.rows = pool_add(&pool, rows.items, rows.count);
    vec_deinit(&rows);
    return region;
}

/* The child's mappings are ours. */
static uint32_t publish_space(void)
{
    VEC(struct space_region) regions = {0};
    AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    while (fgets(line, sizeof(line), maps)) {
        line[strcspn(line, "\n")] = '\0';
        char *path = strpbrk(line, "/[");
        char *rest;
        uint64_t start = strtoull(line, &rest, 16);
        uint64_t end = strtoull(rest + 1, &rest, 16);
        if (path && strncmp(rest, " r-xp", 5) == 0)
            vec_push(&regions, region_of(start, end, strtoull(rest + 5, NULL, 16), path));
    }
    unwind_words words = {0};
    space_encode(&words, regions.items, regions.count, 0);
    uint32_t position = pool_add(&pool, words.items, words.count).first;
    vec_deinit(&words);
    vec_deinit(&regions);
    return position;
}

static void stop_child(void)
{
    cr_assert_eq(ptrace(PTRACE_SEIZE, child, 0, 0), 0);
    cr_assert_eq(ptrace(PTRACE_INTERRUPT, child, 0, 0), 0);
    cr_assert_eq(waitpid(child, NULL, 0), child);
}

static void walk_child(void)
{
    struct user_regs_struct registers;
    cr_assert_eq(ptrace(PTRACE_GETREGS, child, 0, &registers), 0);
    native_set_registers(&walk, &registers);
    walk_bind(&child_memory);
    native_walk(&walk, 1);
    walk.stack_end = walk.registers[UNWIND_SP];
}

static int add_libdw_frame(Dwfl_Frame *frame, void *context)
{
    Dwarf_Addr pc;
    bool is_exact;
    cr_assert(dwfl_frame_pc(frame, &pc, &is_exact));
    vec_push((unwind_words *)context, pc - !is_exact);
    return DWARF_CB_OK;
}

Test(native_walk, agrees_with_libdw_wherever_a_thread_stops, .fini = end_child, .timeout = 120)
{
    walk.space = publish_space();
    start_child(250);
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_build_id_find_debuginfo};
    unsetenv("DEBUGINFOD_URLS");
    Dwfl *dwfl = dwfl_begin(&callbacks);
    cr_assert_eq(dwfl_linux_proc_report(dwfl, child), 0);
    cr_assert_eq(dwfl_report_end(dwfl, NULL, NULL), 0);
    cr_assert_eq(dwfl_linux_proc_attach(dwfl, child, true), 0);

    struct map leaves = {0};
    while (leaves.count < 150) {
        usleep(100);
        stop_child();
        unwind_words expected = {0};
        dwfl_getthread_frames(dwfl, child, add_libdw_frame, &expected);
        walk_child();
        map_put_number(&leaves, expected.items[0], 1);
        cr_assert_eq(walk.failure, UNWIND_WHOLE);
        cr_assert_eq(walk.count, expected.count - 1);
        /* libdw takes the return into a signal trampoline as exact, where we step back by one. */
        for (size_t i = 0; i < walk.count; i++)
            cr_assert_leq(expected.items[i + 1] - walk.stack.callers[i], 1, "frame %zu", i);
        vec_deinit(&expected);
        cr_assert_eq(ptrace(PTRACE_DETACH, child, 0, 0), 0);
    }
    map_deinit(&leaves);
    dwfl_end(dwfl);
}

Test(native_walk, ends_with_a_gap_when_the_stack_is_too_deep, .fini = end_child, .timeout = 60)
{
    walk.space = publish_space();
    start_child(UNWIND_MAX_FRAMES + 100);
    while (walk.failure != UNWIND_TOO_DEEP) {
        usleep(100);
        stop_child();
        walk_child();
        cr_assert_eq(ptrace(PTRACE_DETACH, child, 0, 0), 0);
    }
    cr_assert_geq(walk.count, UNWIND_MAX_FRAMES - 3);
    cr_assert_eq(walk.stack.callers[walk.count - 1], UNWIND_GAP);
}

/* A function without a frame that calls through a pointer, whatever the compiler and its flags. */
extern const char relay[], relay_return[];
__asm__(".pushsection .text\n"
        "relay: .cfi_startproc\n"
        "call *%rax\n"
        "relay_return: ret\n"
        ".cfi_endproc\n"
        ".popsection");

/* Walks from a function's first instruction, with `word` in place of its return address. */
static enum unwind_failure walk_returning_to(uint64_t word)
{
    /* Above it lies a frame that generated code could have made, and then the stack's end. */
    static _Alignas(WALK_PAGE) uint64_t stack[WALK_PAGE];
    stack[65] = word;
    stack[69] = (uint64_t)relay_return;
    walk.registers[UNWIND_PC] = (uint64_t)relay;
    walk.registers[UNWIND_SP] = (uint64_t)&stack[65];
    walk.registers[UNWIND_FRAME_POINTER] = (uint64_t)&stack[68];
    native_walk(&walk, 1);
    return walk.failure;
}

/* The rules of a library that was replaced find such words, and only a failure wakes the loader. */
Test(native_walk, takes_no_stray_word_for_generated_code)
{
    static uint8_t code[] = {0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0x90, 0xff, 0xd0};
    child = getpid();
    walk_bind(&child_memory);
    walk.space = publish_space();

    cr_assert_eq(walk_returning_to((uint64_t)code + sizeof(code)), UNWIND_WHOLE);
    cr_assert_eq(walk_returning_to((uint64_t)code + 8), UNWIND_UNKNOWN_CODE);
    cr_assert_eq(walk_returning_to(UNWIND_GAP + 1), UNWIND_UNKNOWN_CODE);
    cr_assert_eq(walk_returning_to(0x7f7e7d7c7b7a7978), UNWIND_UNKNOWN_CODE);
    pool_deinit(&pool);
}

Test(native_walk, keeps_the_rules_of_two_addresses_that_want_one_slot)
{
    /* Each pair meets what the one before it left behind. */
    for (uint64_t pair = 0; pair < 4; pair++) {
        uint64_t first = (2 * pair + 1) << 32 | pair % 2, second = (2 * pair + 2) << 32 | pair / 2;
        cr_assert_eq(native_cached_rule(first), 0);
        native_cache_rule(first, 11);
        native_cache_rule(second, 22);
        cr_assert_eq(native_cached_rule(first), 11);
        cr_assert_eq(native_cached_rule(second), 22);
    }
}

Test(pool, fills_the_first_hole_that_is_large_enough)
{
    static const uint64_t words[41];
    CLEANUP(pool_deinit) struct pool small = {.storage = {101, write_pool, pool_words}};
    struct pool_range first = pool_add(&small, words, 40);
    cr_assert_eq(first.first, 1);
    cr_assert_eq(pool_add(&small, words, 40).first, 41);
    cr_assert_eq(pool_add(&small, words, 21).count, 0);
    pool_free(&small, first);
    cr_assert_eq(pool_add(&small, words, 41).count, 0);
    cr_assert_eq(pool_add(&small, words, 30).first, 1);
    cr_assert_eq(pool_add(&small, words, 20).first, 81);
    cr_assert_eq(pool_add(&small, words, 10).first, 31);
}
