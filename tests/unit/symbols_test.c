#include "base/alloc.h"
#include "symbols/demangle.h"
#include "symbols/kernel.h"

#include <criterion/criterion.h>
#include <string.h>

static void expect_name(const char *symbol, const char *expected)
{
    AUTO_FREE char *name = function_name(symbol);
    cr_assert_str_eq(name, expected, "%s became %s", symbol, name);
}

Test(function_name, demangles_cxx_without_parameters)
{
    expect_name("_ZN5shape6Circle4areaEd", "shape::Circle::area");
    expect_name("_ZNSt6vectorIiSaIiEE9push_backERKi.cold",
                "std::vector<int, std::allocator<int> >::push_back");
}

Test(function_name, demangles_both_of_rusts_schemes_without_hashes)
{
    expect_name("_ZN4yjit7codegen8gen_send17h0123456789abcdefE.llvm.42", "yjit::codegen::gen_send");
    expect_name("_RNvNtCs1234_5money5rates7convert", "money::rates::convert");
    expect_name("_RNvC01f", "::f");
}

Test(function_name, drops_versions_and_clone_suffixes_only)
{
    expect_name("memcpy@@GLIBC_2.14", "memcpy");
    expect_name("gc_mark.part.0.cold", "gc_mark");
    expect_name("st_lookup.constprop.0.isra.0", "st_lookup");
    expect_name("bytes.partition", "bytes.partition");
    expect_name("_Znot_mangled", "_Znot_mangled");
}

Test(function_name, cuts_a_name_that_doubles_with_each_back_reference, .timeout = 10)
{
    char symbol[1024] = "_Z1fI1AIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        snprintf(symbol + strlen(symbol), 16, "S0_IS%c_S%c_E", *digit, *digit);
    snprintf(symbol + strlen(symbol), 16, "Evv");
    AUTO_FREE char *name = function_name(symbol);
    cr_assert_eq(strlen(name), FUNCTION_NAME_MAX + 3, "%s", name);
}

/* The sanitized build also sees whether libiberty got to free the identifier. */
Test(function_name, cuts_a_rust_name_inside_an_identifier_that_is_not_ascii)
{
    AUTO_FREE char *symbol = xasprintf("_RNvC1020a%01019du8gdel_5qa", 0);
    AUTO_FREE char *expected = xasprintf("a%01019d::g\xc3...", 0);
    expect_name(symbol, expected);
}

Test(function_name, leaves_a_pack_expansion_whose_pattern_doubles_again_and_again, .timeout = 10)
{
    char symbol[1024] = "_Z1fIDp1BI1AIiiE";
    for (const char *digit = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        snprintf(symbol + strlen(symbol), 32, "S1_IS%c_S%c_S%c_E", *digit, *digit, *digit);
    snprintf(symbol + strlen(symbol), 16, "EEvv");
    expect_name(symbol, symbol);
    expect_name("_ZZ1fIJicEEvDpT_ENKUlvE_clEv",
                "f<int, char>(int, char)::{lambda()#1}::operator()");
}

Test(function_name, leaves_a_rust_symbol_that_binds_endless_lifetimes, .timeout = 10)
{
    expect_name("_RNvC1a1fINvC1a1fFGzzzzzzzzz_EuE", "_RNvC1a1fINvC1a1fFGzzzzzzzzz_EuE");
    expect_name("_RINvC1a1fFG_RL0_hEuE", "a::f::<for<'a> fn(&'a u8)>");
    expect_name("_RNvCs1FGzzz_1a10BUDGET_HJG", "a::BUDGET_HJG");
}

static void read_kernel_symbols(struct kernel_symbols *symbols, char *text)
{
    AUTO_FCLOSE FILE *list = fmemopen(text, strlen(text), "r");
    kernel_symbols_read(symbols, list);
}

Test(kernel_symbols, name_code_in_the_kernel_and_in_modules)
{
    CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols = {0};
    read_kernel_symbols(&symbols, "ffffffffc0001000 t ext4_read\t[ext4]\n"
                                  "ffffffff81000000 T do_syscall_64\n"
                                  "ffffffff81000100 D some_data\n"
                                  "\n"
                                  "ffffffff81000200 t vfs_read");
    cr_assert_str_eq(kernel_symbols_find(&symbols, 0xffffffff810001ff), "do_syscall_64");
    cr_assert_str_eq(kernel_symbols_find(&symbols, 0xffffffff81000200), "vfs_read");
    cr_assert_str_eq(kernel_symbols_find(&symbols, 0xffffffffc0001010), "ext4_read");
    cr_assert_null(kernel_symbols_find(&symbols, 0xffffffffa0000000));
    cr_assert_null(kernel_symbols_find(&symbols, 0x81000000));
}

Test(kernel_symbols, name_code_where_arm64_has_it)
{
    CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols = {0};
    read_kernel_symbols(&symbols, "ffff800080010000 T el0_svc\n"
                                  "ffff80007a001000 t ext4_read\t[ext4]\n");
    cr_assert_str_eq(kernel_symbols_find(&symbols, 0xffff800080010040), "el0_svc");
    cr_assert_str_eq(kernel_symbols_find(&symbols, 0xffff80007a001000), "ext4_read");
    cr_assert_null(kernel_symbols_find(&symbols, 0xffffffff80010040));
}

Test(kernel_symbols, name_nothing_when_addresses_are_hidden)
{
    CLEANUP(kernel_symbols_deinit) struct kernel_symbols symbols = {0};
    read_kernel_symbols(&symbols, "0000000000000000 T do_syscall_64\n");
    cr_assert_null(kernel_symbols_find(&symbols, 0xffffffff81000000));
}
