/* The shapes that Ruby's tiny functions have on x86-64, among them some that no test Ruby has. */
#include "ruby/code_machine.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

#define CODE 0x1000
#define DATA 0x1100

struct image {
    uint8_t code[DATA - CODE];
    uint64_t data[8];
};

static bool read_image(void *context, uint64_t address, void *into, size_t size)
{
    if (address < CODE || address - CODE > sizeof(struct image) - size)
        return false;
    memcpy(into, (const uint8_t *)context + (address - CODE), size);
    return true;
}

static bool trace(const char *hex, uint64_t first, uint64_t second, struct trail *trail)
{
    struct image image = {.data = {first, second}};
    char *rest = (char *)hex;
    for (size_t i = 0; *rest; i++)
        image.code[i] = (uint8_t)strtoul(rest, &rest, 16);
    return machine_trace(&x86_64_instructions, &(struct memory){read_image, &image}, CODE, 2,
                         trail);
}

static void assert_tls(const char *hex, uint64_t first, uint64_t second, enum trail_root root,
                       int64_t offset)
{
    struct trail trail;
    cr_assert(trace(hex, first, second, &trail));
    cr_assert_eq(trail.root, root);
    cr_assert_eq(trail.loads, 2);
    cr_assert_eq((int64_t)trail.offsets[0], offset);
    cr_assert_eq(trail.offsets[1], 0x70);
    cr_assert_eq(trail.module, root == TRAIL_MODULE_TLS ? first : 0);
}

#define RETURN_MEMBER " 48 8b 40 70 c3" /* mov 0x70(%rax),%rax; ret */

Test(code, general_dynamic_tls_after_endbr64)
{
    assert_tls("f3 0f 1e fa 66 48 8d 3d f4 00 00 00 66 66 48 e8 00 00 00 00 48 8b 00" RETURN_MEMBER,
               3, 24, TRAIL_MODULE_TLS, 24);
}

Test(code, local_dynamic_tls)
{
    assert_tls("48 8d 3d f9 00 00 00 e8 00 00 00 00 48 8b 80 10 00 00 00" RETURN_MEMBER, 2, 0,
               TRAIL_MODULE_TLS, 16);
}

Test(code, initial_exec_tls)
{
    assert_tls("48 8b 05 f9 00 00 00 64 48 8b 00" RETURN_MEMBER, -72ULL, 0, TRAIL_STATIC_TLS, -72);
    assert_tls("64 48 8b 04 25 00 00 00 00 48 03 05 f0 00 00 00 48 8b 00" RETURN_MEMBER, -72ULL, 0,
               TRAIL_STATIC_TLS, -72);
}

Test(code, local_exec_tls)
{
    assert_tls("64 48 8b 04 25 f8 ff ff ff" RETURN_MEMBER, 0, 0, TRAIL_STATIC_TLS, -8);
}

Test(code, tls_descriptor)
{
    assert_tls("48 8d 05 f9 00 00 00 ff 10 64 48 8b 00" RETURN_MEMBER, 0x9999, -80ULL,
               TRAIL_STATIC_TLS, -80);
}

Test(code, a_guard_that_jumps_to_the_work)
{
    struct trail trail;
    /* mov DATA,%rax; test %rax,%rax; jne 1f; xor %eax,%eax; ret; 1: movzbl 0x14(%rax),%eax; shr
     * $5,%al */
    cr_assert(trace("48 8b 05 f9 00 00 00 48 85 c0 75 03 31 c0 c3 0f b6 40 14 c0 e8 05 83 e0 01 c3",
                    1, 0, &trail));
    cr_assert_eq(trail.root, TRAIL_ABSOLUTE);
    cr_assert_eq(trail.offsets[0], DATA);
    cr_assert_eq(trail.offsets[1], 0x14);
    cr_assert_eq(trail.shift, 5);
}

/* Keeps the pointer at DATA in -0x10(%rbp) while `between` runs, and then loads through it. */
static bool survives(const char *between)
{
    char hex[256];
    snprintf(hex, sizeof(hex), "55 48 89 e5 48 8b 05 f5 00 00 00 48 89 45 f0 %s %s", between,
             "48 8b 45 f0 48 8b 40 70 5d c3");
    struct trail trail;
    if (!trace(hex, 1, 0, &trail))
        return false;
    cr_assert(trail.root == TRAIL_ABSOLUTE && trail.loads == 2 && trail.offsets[0] == DATA &&
                  trail.offsets[1] == 0x70,
              "a wrong trail after %s", between);
    return true;
}

Test(code, a_store_spoils_just_the_stack_slots_that_it_overlaps)
{
    static const struct {
        const char *format;
        int size;
    } stores[] = {
        {"88 45 %x", 1},                /* mov %al */
        {"66 89 45 %x", 2},             /* mov %ax */
        {"89 45 %x", 4},                /* mov %eax */
        {"48 89 4d %x", 8},             /* mov %rcx */
        {"c6 45 %x 05", 1},             /* movb $5 */
        {"66 c7 45 %x 05 00", 2},       /* movw $5 */
        {"c7 45 %x 05 00 00 00", 4},    /* movl $5 */
        {"48 c7 45 %x 05 00 00 00", 8}, /* movq $5 */
        {"80 4d %x 01", 1},             /* orb $1 */
        {"83 45 %x 01", 4},             /* addl $1 */
        {"ff 45 %x", 4},                /* incl */
        {"31 4d %x", 4},                /* xor %ecx */
        {"0f 95 45 %x", 1},             /* setne */
    };
    for (size_t i = 0; i < sizeof(stores) / sizeof(*stores); i++) {
        for (int offset = -0x1a; offset <= -0x08; offset++) {
            char store[64];
            const char *mark = strchr(stores[i].format, '%');
            snprintf(store, sizeof(store), "%.*s%x%s", (int)(mark - stores[i].format),
                     stores[i].format, offset & 0xff, mark + 2);
            bool overlaps = offset + stores[i].size > -0x10 && offset < -0x08;
            cr_assert_eq(survives(store), !overlaps, "%s", store);
        }
    }
}

Test(code, a_comparison_spoils_no_stack_slot_and_an_indexed_store_spoils_all)
{
    cr_assert(survives("83 7d f4 00"));     /* cmpl $0,-0xc(%rbp) */
    cr_assert_not(survives("89 44 0d e0")); /* mov %eax,-0x20(%rbp,%rcx) */
}

Test(code, gives_up_on_loops_and_unknown_instructions)
{
    struct trail trail;
    cr_assert_not(trace("eb fe", 0, 0, &trail));
    cr_assert_not(trace("e8 fb ff ff ff", 0, 0, &trail));
    cr_assert_not(trace("48 8b 05 f9 00 00 00 48 0f af c0" RETURN_MEMBER, 1, 0, &trail));
}

Test(code, a_chain_of_loads_is_followed_up_to_the_limit_and_no_further)
{
    for (size_t loads = 1; loads <= TRAIL_MAX_LOADS + 2; loads++) {
        char hex[256];
        char *end = stpcpy(hex, "48 8b 05 f9 00 00 00"); /* mov DATA,%rax */
        for (size_t i = 1; i < loads; i++)
            end = stpcpy(end, " 48 8b 40 08"); /* mov 8(%rax),%rax */
        stpcpy(end, " c3");
        struct trail trail;
        bool traced = trace(hex, 1, 0, &trail);
        cr_assert_leq(trail.loads, TRAIL_MAX_LOADS);
        cr_assert_eq(traced && trail.loads == loads, loads >= 2 && loads <= TRAIL_MAX_LOADS, "%zu",
                     loads);
    }
}

Test(code, random_bytes_give_no_trail_beyond_its_bounds)
{
    static const uint8_t likely[] = {0x48, 0x8b, 0x89, 0x8d, 0xc3, 0xe8,
                                     0xff, 0x50, 0x58, 0x00, 0x64, 0x83};
    unsigned short seed[3] = {7, 8, 9};
    for (int round = 0; round < 5000; round++) {
        struct image image = {0};
        for (size_t i = 0; i < 48; i++)
            image.code[i] = nrand48(seed) % 4 ? likely[(size_t)nrand48(seed) % sizeof(likely)]
                                              : (uint8_t)nrand48(seed);
        struct trail trail;
        machine_trace(&x86_64_instructions, &(struct memory){read_image, &image}, CODE, 1, &trail);
        cr_assert_leq(trail.loads, TRAIL_MAX_LOADS);
    }
}
