/* The end-to-end tests have real gems only for this machine. */
#include "ruby/operands.h"

#include <criterion/criterion.h>

#include "base/alloc.h"

#define START 0x5000

static void expect(operand_list *list, const uint64_t *expected, size_t count)
{
    cr_assert_eq(list->count, count);
    cr_assert_arr_eq(list->items, expected, count * sizeof(*expected));
    vec_deinit(list);
}

Test(operands, of_x86_64)
{
    static const uint8_t code[] =
        "\x48\x8b\x3d\xe8\x00\x00\x00" /* mov rdi, [rip + 0xe8], which holds no call */
        "\x00\xc9"                     /* add cl, cl */
        "\x48\x8d\x15\xf0\xfe\xff\xff" /* lea rdx, [rip - 0x110] */
        "\x4c\x8d\x05\x00\x10\x00\x00" /* lea r8, [rip + 0x1000] */
        "\xe8\x00\xff\xff\xff"         /* call */
        "\xff\x15\x00\x20\x00\x00"     /* call [rip + 0x2000] */
        "\x48\x8d\x35\x00\x00";        /* cut off */
    const uint64_t expected[] = {START - 0x100, START + 0x1017, OPERAND_CALL, OPERAND_CALL};
    operand_list list = {0};
    x86_64_operands(code, sizeof(code) - 1, START, &list);
    expect(&list, expected, ARRAY_SIZE(expected));
}

Test(operands, of_arm64)
{
    static const uint32_t code[] = {
        0xf0ffffe2, /* adrp x2, the page before */
        0xb0000001, /* adrp x1, the next page */
        0x91004042, /* add x2, x2, #0x10 */
        0x91008021, /* add x1, x1, #0x20 */
        0x91008021, /* again, to what is no longer a page */
        0x97ffff00, /* bl */
        0x10000040, /* adr x0, 8 bytes on */
        0xd63f0020, /* blr x1 */
    };
    const uint64_t expected[] = {START - 0xff0, START + 0x1020, OPERAND_CALL, START + 0x20,
                                 OPERAND_CALL};
    operand_list list = {0};
    arm64_operands((const uint8_t *)code, sizeof(code), START, &list);
    expect(&list, expected, ARRAY_SIZE(expected));
}
