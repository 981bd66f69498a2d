#include "naming/weave.h"

#include "base/alloc.h"

#include <criterion/criterion.h>
#include <string.h>

#define MAX_FRAMES 512

/*
 * A stack in its true order, one letter a frame:
 *
 *   F  a Ruby frame marked FINISH    r  another Ruby frame    0-9  a C method
 *   X  rb_vm_exec    d  other dispatch    v  other VM code    j  JIT code    s  the C runtime
 *   A-E  the functions of methods 0-4, in an extension    V-W  those of 5-6, in the VM
 *   n  other native code    _  a gap
 */
struct both_stacks {
    struct ruby_frame ruby[MAX_FRAMES];
    struct weave_native native[MAX_FRAMES];
    char ruby_letters[MAX_FRAMES];
    char native_letters[MAX_FRAMES];
    size_t ruby_count;
    size_t native_count;
};

static uint16_t traits_of(char letter)
{
    switch (letter) {
    case 'X':
        return WEAVE_VM | WEAVE_DISPATCH | WEAVE_ENTRY;
    case 'd':
        return WEAVE_VM | WEAVE_DISPATCH;
    case 'v':
    case 'V':
    case 'W':
        return WEAVE_VM;
    case 'j':
        return WEAVE_JIT;
    case 's':
        return WEAVE_RUNTIME;
    case '_':
        return WEAVE_GAP;
    default:
        return 0;
    }
}

static void split(struct both_stacks *stacks, const char *order)
{
    static const char functions[] = "ABCDEVW";
    for (const char *letter = order; *letter; letter++) {
        bool is_cfunc = *letter >= '0' && *letter <= '9';
        if (is_cfunc || *letter == 'F' || *letter == 'r') {
            stacks->ruby_letters[stacks->ruby_count] = *letter;
            stacks->ruby[stacks->ruby_count++] =
                (struct ruby_frame){.c_function = is_cfunc ? *letter : 0, .finish = *letter == 'F'};
        } else {
            const char *function = strchr(functions, *letter);
            stacks->native_letters[stacks->native_count] = *letter;
            stacks->native[stacks->native_count++] =
                (struct weave_native){.function = function ? '0' + (function - functions) : 1,
                                      .traits = traits_of(*letter)};
        }
    }
}

/* Splits `order` into its two stacks and weaves them again. */
static const char *woven(const char *order, bool mixed)
{
    static char result[2 * MAX_FRAMES];
    struct both_stacks stacks = {0};
    split(&stacks, order);
    weave(stacks.ruby, stacks.ruby_count, stacks.native, stacks.native_count);
    size_t length = 0;
    size_t ruby = 0;
    for (size_t i = 0; i < stacks.native_count; i++) {
        while (ruby < stacks.native[i].ruby_before)
            result[length++] = stacks.ruby_letters[ruby++];
        if (!mixed || !stacks.native[i].folded)
            result[length++] = stacks.native_letters[i];
    }
    while (ruby < stacks.ruby_count)
        result[length++] = stacks.ruby_letters[ruby++];
    result[length] = '\0';
    return result;
}

static void expect_restored(const char *order)
{
    const char *result = woven(order, false);
    cr_assert_str_eq(result, order, "%s came out as %s", order, result);
}

Test(weave, ruby_calls_c_which_calls_c_which_yields)
{
    expect_restored("ssvXFrdd0AnndXFrd1Bn");
    expect_restored("sXFj0Andd1BdXFj");
}

Test(weave, a_method_whose_function_made_a_tail_call_follows_the_dispatch)
{
    expect_restored("sXFdd0ndXFd");
    expect_restored("sXFd0Andd1ndd2Cn");
}

Test(weave, a_function_that_calls_itself_is_the_method_only_when_the_vm_called_it)
{
    expect_restored("sXFd0AAndd0An");
}

Test(weave, a_frame_pushed_for_a_call_yet_to_be_made_comes_last)
{
    expect_restored("sXFd0AnddF");
    expect_restored("sXFd0Anddr");
    expect_restored("sXFrdvF");
}

Test(weave, an_entry_whose_frame_is_already_popped_runs_nothing)
{
    expect_restored("sXFd0AndXd");
}

Test(weave, without_the_root_the_pairing_is_counted_from_the_leaf)
{
    expect_restored("Fr0F1_nndXFd2CndXFrd");
    expect_restored("Fr0Fr1_nn");
    expect_restored("F_d0AndXFd1BndF");
    expect_restored("F0_dXFd1BndXd");
}

Test(weave, a_gap_in_the_middle_keeps_both_sides_in_order)
{
    expect_restored("sXFr0_ndXFd1Bn");
}

Test(weave, mixed_keeps_extensions_and_the_vms_work_at_the_leaf)
{
    cr_assert_str_eq(woven("ssvXFrdd5VvdXFd0AndXFrd6Wvvs", true), "Fr5F0AnFr6vvs");
    cr_assert_str_eq(woven("ssnvXFdd", true), "nF");
    cr_assert_str_eq(woven("ssvn", true), "ssvn");
    cr_assert_str_eq(woven("_svXFd", true), "F");
    cr_assert_str_eq(woven("F0_sn", true), "F0_sn");
}

static void append(char *order, const char *letters, size_t count)
{
    memcpy(strchr(order, 0), letters, strnlen(letters, count));
}

Test(weave, any_whole_stack_is_restored_wherever_the_sample_cuts_it)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 500; round++) {
        char order[MAX_FRAMES] = "ssv";
        for (long segments = 1 + nrand48(seed) % 8; segments > 0; segments--) {
            append(order, "XFrrr", 2 + nrand48(seed) % 4);
            append(order, nrand48(seed) % 2 ? "j" : "dd", 2);
            for (long methods = nrand48(seed) % 4; methods > 0; methods--) {
                append(order, &"0A1B2C5V6W"[2 * (nrand48(seed) % 5)], 2);
                append(order, "nnv", nrand48(seed) % 4);
                append(order, "dd", 1 + nrand48(seed) % 2);
            }
        }
        for (size_t length = strlen(order); length > 0; length--) {
            order[length] = '\0';
            expect_restored(order);
        }
    }
}
