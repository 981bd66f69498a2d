/* What code_compiled_test.c cannot show: the TLS that ld.so sets up, and code that must be refused.
 */
#include "ruby/code_machine.h"

#include <criterion/criterion.h>

#include "base/alloc.h"
#include "random.h"

#define CODE 0x1000
#define RESOLVER 0x1080
#define DATA 0x1100
#define PAIR 0x1110

#define PAGE_TO_X0 0x90000000       /* adrp x0, . */
#define ADD_DATA 0x91040000         /* add x0, x0, #0x100 */
#define LOAD_DATA 0xf9408000        /* ldr x0, [x0, #0x100] */
#define LOAD_SECOND_WORD 0xf9400400 /* ldr x0, [x0, #8] */
#define RET 0xd65f03c0
#define RETURN_MEMBER 0xf9403c00, RET        /* ldr x0, [x0, #120] */
#define LOAD_FROM_TLS 0xd53bd041, 0xf8606820 /* mrs x1, tpidr_el0; ldr x0, [x1, x0] */

/* ldr x1, [x0, #0x100], and at last blr x1 */
#define CALL_DESCRIPTOR PAGE_TO_X0, 0xf9408001, ADD_DATA, 0xd63f0020

struct image {
    uint32_t code[32], resolver[32];
    uint64_t data[2], pair[2];
};

static bool read_image(void *context, uint64_t address, void *into, size_t size)
{
    if (address < CODE || address - CODE > sizeof(struct image) - size)
        return false;
    memcpy(into, (const uint8_t *)context + (address - CODE), size);
    return true;
}

static bool trace(struct image image, struct trail *trail)
{
    return machine_trace(&arm64_instructions, &(struct memory){read_image, &image}, CODE, 2, trail);
}

static void assert_tls(struct image image, uint64_t module, uint64_t offset)
{
    struct trail trail;
    cr_assert(trace(image, &trail));
    cr_assert_eq(trail.root, module ? TRAIL_MODULE_TLS : TRAIL_STATIC_TLS);
    cr_assert(trail.module == module && trail.loads == 2 && trail.offsets[0] == offset &&
              trail.offsets[1] == 120);
}

/* An offset that could be taken for the address of a module's pair is still an offset. */
Test(code_arm64, a_descriptor_of_a_static_block)
{
    struct image image = {{CALL_DESCRIPTOR, LOAD_FROM_TLS, RETURN_MEMBER},
                          {LOAD_SECOND_WORD, RET},
                          {RESOLVER, PAIR},
                          {3, 24}};
    assert_tls(image, 0, PAIR);
    memcpy(image.resolver, (uint32_t[]){0xd503245f /* bti c */, LOAD_SECOND_WORD, RET}, 12);
    assert_tls(image, 0, PAIR);
}

Test(code_arm64, a_descriptor_of_a_library_that_was_loaded_late)
{
    struct image image = {{CALL_DESCRIPTOR, LOAD_FROM_TLS, RETURN_MEMBER},
                          {0xa9be0be1 /* stp */},
                          {RESOLVER, PAIR},
                          {3, 24}};
    assert_tls(image, 3, 24);
    image.pair[0] = 0;
    struct trail trail;
    cr_assert_not(trace(image, &trail));
}

Test(code_arm64, initial_exec_and_traditional_tls)
{
    assert_tls((struct image){{PAGE_TO_X0, LOAD_DATA, LOAD_FROM_TLS, RETURN_MEMBER}, .data = {72}},
               0, 72);
    /* bl; nop; ldr x0, [x0] */
    assert_tls(
        (struct image){{PAGE_TO_X0, ADD_DATA, 0x94000010, 0xd503201f, 0xf9400000, RETURN_MEMBER},
                       .data = {2, 16}},
        2, 16);
}

/* Keeps the pointer at DATA in [sp, #16] while `between` runs, and then loads through it. */
static bool survives(uint32_t between)
{
    struct trail trail;
    bool traced = trace(
        (struct image){{PAGE_TO_X0, LOAD_DATA, 0xf9000be0, between, 0xf9400be0, RETURN_MEMBER},
                       .data = {1}},
        &trail);
    cr_assert(!traced || (trail.root == TRAIL_ABSOLUTE && trail.offsets[0] == DATA), "%08x",
              between);
    return traced;
}

Test(code_arm64, a_store_spoils_just_the_stack_slots_that_it_overlaps)
{
    cr_assert(survives(0xb9000fe1));     /* str w1, [sp, #12] */
    cr_assert(survives(0x390063e1));     /* strb w1, [sp, #24] */
    cr_assert(survives(0x3d8003e0));     /* str q0, [sp] */
    cr_assert_not(survives(0xb90017e1)); /* str w1, [sp, #20] */
    cr_assert_not(survives(0xa9008be1)); /* stp x1, x2, [sp, #8] */
    cr_assert_not(survives(0x3c8013e0)); /* stur q0, [sp, #1] */
    cr_assert_not(survives(0xb8226be1)); /* str w1, [sp, x2] */
}

Test(code_arm64, gives_up_on_loops_and_unknown_instructions)
{
    cr_assert_not(survives(0x14000000)); /* b . */
    cr_assert_not(survives(0x94000000)); /* bl . */
    cr_assert_not(survives(0x9ac10800)); /* udiv */
}

Test(code_arm64, changed_code_gives_no_trail_beyond_its_bounds)
{
    static const uint32_t likely[] = {CALL_DESCRIPTOR, LOAD_FROM_TLS, LOAD_DATA,    0xa9be0be1,
                                      0xf9400be0,      0x17fffffe,    RETURN_MEMBER};
    uint64_t seed = 7, traced = 0;
    for (int round = 0; round < 20000; round++) {
        struct image image = {.data = {RESOLVER, PAIR}};
        size_t count = ARRAY_SIZE(likely);
        for (size_t i = 0; i < ARRAY_SIZE(image.code); i++) {
            image.code[i] = likely[(size_t)(random_uniform(&seed) * (double)count)];
            while (random_uniform(&seed) < 0.4)
                image.code[i] ^= 1U << (unsigned)(random_uniform(&seed) * 32);
        }
        struct trail trail;
        traced += trace(image, &trail);
        cr_assert_leq(trail.loads, TRAIL_MAX_LOADS);
    }
    cr_assert_gt(traced, 0);
}
